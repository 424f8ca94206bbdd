"""Why BigDL's answer is not the expected one."""

BEFORE_THE_BATCH = "BigDL aligns the bias from the left without counting the batch, where it doesn't fit"
CROSSED_AXES = "BigDL's float32 code exchanges height and width"
CROSSED_STRIDES = "BigDL exchanges the two strides when it counts the output's rows and columns"
CUTS_A_COLUMN = (
    "BigDL drops input beside a window that it leaves out, where the padding is as wide as the kernel"
)
DEAF_TO_SCALE = "BigDL ignores this layer's scales and freezing, or exchanges the scales"
DEEP_TABLES = "BigDL gives the gradients in the wrong order after a table within a table"
DRAWS_AGAIN = "BigDL's backward draws new noise"
EARLIER_BIAS = "BigDL replaces the bias gradient by the sum of all batches' so far, without their penalties"
FULL_BIAS = "BigDL adds earlier batches' bias gradients again, and mishandles a kernel of one element"
INPUT_AS_GRADIENT = "BigDL's gradient is the input itself, for a tensor"
KEEPS_THE_LAST = "BigDL adds to, or reuses, what its last call left"
LAST_FRAME = "BigDL leaves out the last frame's bias, and adds to that frame's last output"
LAST_FROM_THE_END = "BigDL skips a batch dimension even when it counts from the end"
NAN_AT_ZERO = "BigDL's gradient for NHWC divides by x, and so is NaN where that is 0"
NOT_THE_SIGN = "BigDL's gradient for the maximum norm divides by the norm plus eps"
NO_FIT = "BigDL rounds towards 0, and so runs a kernel that doesn't fit"
NO_GEMM = "BigDL's Python class cannot be constructed"
NO_SPARSE_BACKWARD = (
    "BigDL's gradient for a sparse input is empty or has another shape, and DenseToSparse throws on it"
)
ONE_IMAGE_LAST = "BigDL's bias gradient for one NHWC image sums along the wrong dimension"
OUTSIDE = "BigDL can add a window that lies outside the image"
OVERWRITES = "BigDL overwrites layer normalisation's gradients, where it should add to them"
ROOT_OF_ZERO = "BigDL's gradient is NaN where all the neighbours are 0"
SAMPLE_AS_BATCH = "BigDL takes one sample for a batch, and aligns the parameter to its second dimension"
SCALES_FIRST = "BigDL takes the two backward steps in the wrong order"
SHORT_ROWS = "BigDL takes the rows of the input's gradient for shorter, if the stride leaves columns over"
SRELU_DRIFTS = (
    "BigDL stores t_left + |t_right| back into t_right in every forward, and never clears its gradient"
)
SWAPPED = "BigDL gives the two gradients in the wrong order, unless the first entry is the larger"
THIN_MATRIX = "BigDL's gradient for the vector is 0 if the matrix has one row or column"
TILE_GRADIENT = "BigDL's gradient has the output's shape, or it throws"
ZEROS_FROM_THE_END = "BigDL's gradient is 0 for a negative length"
