"""Why BigDL's answer is not the expected one, for faults that several requests meet."""

AVERAGES_IN_PLACE = "BigDL divides the caller's gradient in place"
DEAF_TO_SCALE = "BigDL ignores the scale, or freezing, for this gradient"
DRAWS_AGAIN = "BigDL's backward draws new noise"
FULL_BIAS = "BigDL adds earlier batches' bias gradients again, and mishandles a kernel of one element"
KEEPS_THE_LAST = "BigDL adds to, or reuses, what its last call left"
LAST_FRAME = "BigDL leaves out the last frame's bias, and adds to that frame's last output"
NO_GEMM = "BigDL's Python class cannot be constructed"
NO_SPARSE_BACKWARD = "BigDL throws when a gradient comes back to a dense input"
OUTSIDE = "BigDL can add a window that lies outside the image"
OVERWRITES = "BigDL overwrites layer normalisation's gradients, where it should add to them"
SCALES_FIRST = "BigDL takes the two backward steps in the wrong order"
SRELU_DRIFTS = (
    "BigDL stores t_left + |t_right| back into t_right in every forward, and never clears its gradient"
)
SWAPPED = "BigDL gives the two gradients in the wrong order, unless the first entry is the larger"
TILE_GRADIENT = "BigDL's gradient has the output's shape, or it throws"
