"""Cases of Keras-style layers, as source text that the real BigDL runs too. See tools/bigdl/keras_port.py."""

# ruff: noqa: E501
_STRINGS = ["hard_sigmoid", "relu", "sigmoid", "softmax", "softplus", "softsign", "tanh"]
_STRINGS_2X = ["linear", "log_sigmoid", "log_softmax", "relu6", "softmin", "tanh_shrink"]
_INITS = ["glorot_uniform", "normal", "one", "uniform", "zero"]
_PENALTIES = "W_regularizer=l2(), b_regularizer=l1()"
_IN_CELLS = "W_regularizer=l2(), U_regularizer=l1(), b_regularizer=l2()"


def _lines(text: str, *choices: list[str]) -> list[str]:
    """A case for each line, and in a line with `$` for each of the choices."""
    lines = [line.strip() for line in text.strip().splitlines()]
    for each in choices:
        lines = [line.replace("$", choice, 1) for line in lines for choice in each]
    return list(dict.fromkeys(lines))


_ORDERINGS = ["dim_ordering='th'", "dim_ordering='tf'"]
_BORDERS = ["border_mode='valid'", "border_mode='same'"]
_BOTH = [
    *_lines("on(wide, Activation('$', input_shape=(7,)))", _STRINGS),
    *_lines("Dense(4, init='$', input_dim=3)", _INITS),
    *_lines(
        "$Pooling2D((3, 2), (2, 3), $, $, input_shape=(5, 6, 7))", ["Max", "Average"], _BORDERS, _ORDERINGS
    ),
    *_lines("$Pooling1D(4, 3, $, input_shape=(8, 2))", ["Max", "Average"], _BORDERS),
    *_lines("Global$Pooling2D($, input_shape=(2, 3, 4))", ["Max", "Average"], _ORDERINGS),
    *_lines(
        """
        $Pooling1D(input_shape=(7, 3))
        $Pooling2D(input_shape=(2, 5, 4))
        $Pooling3D(input_shape=(2, 4, 5, 3))
        $Pooling3D((1, 3, 2), (2, 1, 3), input_shape=(2, 4, 5, 6))
        Global$Pooling1D(input_shape=(5, 3))
        Global$Pooling3D(input_shape=(2, 3, 4, 5))
        """,
        ["Max", "Average"],
    ),
    *_lines(
        f"""
        Convolution2D(3, 2, 3, activation='tanh', subsample=(3, 2), $, $, {_PENALTIES}, input_shape=(4, 5, 6))
        SeparableConvolution2D(3, 2, 3, subsample=(1, 2), depth_multiplier=2, $, $, depthwise_regularizer=l1(), pointwise_regularizer=l2(), b_regularizer=l2(), input_shape=(3, 5, 4))
        LocallyConnected2D(2, 3, 2, activation='softsign', subsample=(2, 1), $, $, {_PENALTIES}, input_shape=(4, 5, 3))
        Convolution1D(3, 4, activation='softmax', subsample_length=2, $, {_PENALTIES}, input_shape=(9, 2))
        Convolution3D(2, 1, 2, 3, activation='relu', subsample=(2, 3, 1), $, {_PENALTIES}, input_shape=(2, 3, 5, 4))
        """,
        _BORDERS,
        _ORDERINGS,
    ),
    *_lines(
        """
        Cropping2D(((1, 0), (2, 1)), $, input_shape=(3, 5, 6))
        Cropping3D(((1, 0), (0, 2), (1, 1)), $, input_shape=(2, 3, 4, 5))
        UpSampling2D((2, 3), $, input_shape=(2, 3, 4))
        ZeroPadding2D((1, 2), $, input_shape=(2, 3, 4))
        ZeroPadding2D((1, 0, 2, 3), $, input_shape=(2, 3, 4))
        ZeroPadding3D((1, 0, 2), $, input_shape=(2, 3, 1, 4))
        SpatialDropout2D(0.3, $, input_shape=(4, 3, 5))
        SpatialDropout3D(0.3, $, input_shape=(4, 3, 2, 5))
        """,
        _ORDERINGS,
    ),
    *_lines(
        f"""
        $(4, input_shape=(5, 3))
        $(2, activation='relu', return_sequences=True, go_backwards=True, {_IN_CELLS}, input_shape=(4, 3))
        $(3, activation='softmax', go_backwards=True, input_shape=(4, 2))
        Bidirectional($(2, return_sequences=True), input_shape=(4, 3))
        """,
        ["SimpleRNN", "LSTM", "GRU"],
    ),
    *_lines(
        "Bidirectional(GRU(2, return_sequences=True, go_backwards=True), '$', input_shape=(4, 3))",
        ["sum", "mul", "ave"],
    ),
    *_lines("graph(lambda a, b: merge([a, b], '$'), (4,), (4,))", ["dot", "cos"]),
    *_lines(
        "graph(lambda *x: merge(x, '$'), (2, 3), (2, 3), (2, 3))", ["sum", "mul", "ave", "max", "concat"]
    ),
    *_lines(f"""
        graph(lambda a, b: merge([a, b], 'concat', 1), (2, 3, 2), (4, 3, 2))
        graph(lambda a, b: Merge(mode='CONCAT', concat_axis=-2)([a, b]), (2, 1, 2), (2, 3, 2))
        Merge([InputLayer(input_shape=(2, 3)), InputLayer(input_shape=(2, 3))], 'mul')
        on(numbers, Merge([Dense(2, input_dim=3), LSTM(4, input_shape=(3, 2))], 'concat'), [(3,), (3, 2)])
        InputLayer(input_shape=(2, 3))
        Activation('softmax', input_shape=(2, 4))
        Activation('Softmax', input_shape=(2, 3, 4))
        Dense(4, activation='softmax', {_PENALTIES}, input_shape=(2, 3))
        Dense(1, bias=False, input_shape=(2, 1, 3))
        MaxoutDense(3, input_dim=5)
        MaxoutDense(2, 3, {_PENALTIES}, bias=False, input_shape=(4,))
        Highway(input_dim=3)
        Highway('tanh', {_PENALTIES}, input_shape=(4,))
        Highway('softmax', bias=False, input_shape=(4,))
        on(indices, Embedding(5, 3, input_shape=(4,)))
        on(indices, Embedding(6, 2, 'glorot_uniform', W_regularizer=l2(), input_shape=(1,)))
        BatchNormalization(input_shape=(2, 3, 4))
        BatchNormalization(0.1, 0, -1, 0.6, 'uniform', 'normal', 'tf', (2, 3, 4))
        BatchNormalization(beta_init='one', gamma_init='glorot_uniform', input_shape=(5, 1, 2))
        Dropout(0.3, input_shape=(4, 5))
        GaussianDropout(0.3, input_shape=(4, 5))
        GaussianNoise(0.3, input_shape=(4, 5))
        SpatialDropout1D(input_shape=(4, 5))
        Flatten(input_shape=(2, 3, 4))
        Reshape((4, 1, 6), input_shape=(2, 3, 4))
        Reshape((-1, 8), input_shape=(2, 3, 4))
        Permute((3, 1, 2), input_shape=(2, 3, 4))
        Permute((2, 4, 1, 3), input_shape=(2, 3, 4, 5))
        RepeatVector(4, input_dim=2)
        on(steps_of_ones, Masking(1.0, input_shape=(4, 2)))
        Conv1D(2, 3, bias=False, init='uniform', input_shape=(5, 3))
        Conv2D(2, 1, 4, bias=False, activation='softmax', input_shape=(3, 2, 5))
        Conv3D(2, 2, 1, 2, bias=False, init='normal', input_shape=(1, 3, 2, 4))
        AtrousConvolution1D(3, 2, activation='tanh', subsample_length=2, atrous_rate=3, {_PENALTIES}, input_shape=(9, 2))
        AtrousConv1D(2, 3, input_shape=(4, 3))
        AtrousConvolution2D(3, 2, 3, activation='relu', subsample=(1, 2), atrous_rate=(3, 2), {_PENALTIES}, input_shape=(2, 6, 8))
        AtrousConv2D(2, 3, 1, init='normal', input_shape=(1, 4, 3))
        Deconvolution2D(3, 2, 3, (None, 3, 8, 9), activation='tanh', subsample=(3, 2), {_PENALTIES}, input_shape=(2, 3, 4))
        Deconv2D(2, 3, 1, None, bias=False, input_shape=(3, 2, 4))
        SeparableConv2D(2, 3, 1, activation='relu', bias=False, input_shape=(2, 4, 3))
        LocallyConnected1D(3, 2, 'tanh', subsample_length=2, {_PENALTIES}, input_shape=(7, 2))
        LocallyConnected1D(2, 3, bias=False, input_shape=(4, 3))
        LocallyConnected2D(2, 1, 2, bias=False, input_shape=(2, 3, 4))
        Cropping1D((2, 1), input_shape=(6, 2))
        Cropping2D(input_shape=(2, 3, 4))
        Cropping3D(input_shape=(2, 3, 4, 5))
        UpSampling1D(3, input_shape=(4, 2))
        UpSampling3D((2, 1, 3), input_shape=(2, 3, 2, 1))
        ZeroPadding1D(2, input_shape=(4, 3))
        ZeroPadding1D((0, 3), input_shape=(4, 3))
        LSTM(3, 'softsign', 'sigmoid', True, input_shape=(4, 2))
        GRU(3, 'softsign', 'sigmoid', True, input_shape=(4, 2))
        ConvLSTM2D(2, 3, 3, border_mode='same', input_shape=(3, 2, 4, 5))
        ConvLSTM2D(3, 2, 2, 'relu', 'sigmoid', border_mode='same', {_IN_CELLS}, return_sequences=True, go_backwards=True, input_shape=(3, 2, 4, 3))
        SReLU(input_shape=(2, 3))
        SReLU('uniform', 'normal', 'one', 'glorot_uniform', [1, 3], input_shape=(2, 3, 4))
        ELU(0.7, input_shape=(2, 3))
        LeakyReLU(input_shape=(5,))
        LeakyReLU(0.2, input_shape=(2, 3))
        ThresholdedReLU(0.3, input_shape=(2, 3))
        TimeDistributed(Dense(2, activation='softmax', {_PENALTIES}), input_shape=(4, 3))
        TimeDistributed(Conv2D(2, 2, 3), input_shape=(2, 3, 4, 5))
        TimeDistributed(GRU(2, return_sequences=True), input_shape=(2, 4, 3))
    """),
]
_ONLY_2X = [
    *_lines("on(wide, Activation('$', input_shape=(7,)))", _STRINGS_2X),
    *_lines("on(positive, graph(lambda a, b: merge([a, b], '$'), (2, 3), (2, 3)))", ["sub", "div", "min"]),
    *_lines(
        "on(positive, $(input_shape=(2, 3)))", ["Exp", "Identity", "Log", "Mul", "Negative", "Sqrt", "Square"]
    ),
    *_lines(
        "$(input_shape=(3, 4))",
        ["BinaryThreshold", "GetShape", "HardShrink", "PReLU", "RReLU", "SoftShrink", "Threshold"],
    ),
    *_lines("$(value=0.2, input_shape=(3, 4))", ["BinaryThreshold", "HardShrink", "SoftShrink"]),
    *_lines("on(sparse, SparseEmbedding(5, 3, '$', input_shape=(4,)))", ["sum", "mean", "sqrtn"]),
    *_lines(
        """
        Conv2D(2, 3, 2, $, pads=[2, 1], input_shape=(3, 4, 5))
        MaxPooling2D((3, 4), (1, 2), $, pads=[1, 2], input_shape=(3, 4, 5))
        AveragePooling2D((3, 4), (1, 2), $, pads=[1, 2], input_shape=(3, 4, 5))
        LRN2D(0.5, 2.0, 0.6, 3, $, input_shape=(4, 3, 5))
        ResizeBilinear(5, 3, $, input_shape=(2, 3, 4))
        """,
        _ORDERINGS,
    ),
    *_lines(
        f"""
        ConvLSTM2D(2, 3, 3, $, subsample=(2, 2), return_sequences=True, {_IN_CELLS}, input_shape=(3, 2, 6, 5))
        ConvLSTM3D(2, 2, $, go_backwards=True, input_shape=(2, 1, 3, 4, 2))
        ConvLSTM3D(1, 3, $, subsample=(2, 2, 2), return_sequences=True, {_IN_CELLS}, input_shape=(2, 2, 3, 4, 5))
        """,
        _BORDERS,
    ),
    *_lines(f"""
        ConvLSTM2D(2, 2, 2, input_shape=(3, 1, 4, 5))
        Bidirectional(ConvLSTM2D(2, 3, 3, border_mode='same', return_sequences=True), input_shape=(3, 1, 4, 5))
        Activation('softmin', input_shape=(2, 3, 4))
        Activation('softmax', input_shape=(2, 3, 2, 4))
        LSTM(2, 'tanh_shrink', 'relu6', input_shape=(3, 2))
        Dense(3, 'uniform', (0.5, 2.0), 'log_softmax', input_dim=2)
        Conv1D(3, 2, 'normal', (1.0, 0.1), 'linear', input_shape=(4, 2))
        MaxPooling1D(3, 2, pad=1, input_shape=(6, 2))
        AveragePooling2D((3, 3), pads=[1, 1], count_include_pad=True, input_shape=(2, 4, 5))
        BatchNormalization(momentum=0.7, input_shape=(4,))
        on(indices, Embedding(5, 2, weights=numbers((5, 2)), trainable=False, input_length=4))
        on(indices, Embedding(5, 2, input_length=6, mask_zero=True, padding_value=1))
        on(indices, Embedding(5, 2, input_length=6, padding_value=2))
        on(lambda *given: indices(*given) + 1, Embedding(5, 2, input_length=6, zero_based_id=False))
        on(sparse, SparseEmbedding(5, 3, 'mean', 0.4, 'normal', input_shape=(4,)))
        on(sparse, SparseDense(3, {_PENALTIES}, input_shape=(6,)))
        on(sparse, SparseDense(2, 'uniform', backward_start=2, backward_length=3, bias=False, input_shape=(6,)))
        Max(1, input_shape=(3, 4))
        Max(2, input_shape=(2, 3, 4))
        Max(1, 2, input_shape=(3, 4))
        Max(2, return_value=False, input_shape=(2, 5))
        ExpandDim(1, input_shape=(2, 3))
        ExpandDim(3, input_shape=(2, 3))
        ExpandDim(0, input_shape=(2, 3))
        Select(1, 2, input_shape=(3, 4))
        Select(-1, -2, input_shape=(3, 4))
        Select(1, 0, input_shape=(3,))
        Narrow(1, 1, input_shape=(3, 4))
        Narrow(-1, 1, -2, input_shape=(3, 5))
        Narrow(0, 1, 2, input_shape=(3,))
        Squeeze(input_shape=(1, 3, 1, 2))
        Squeeze(3, input_shape=(1, 3, 1, 2))
        Squeeze((1, 3), input_shape=(1, 3, 1, 1))
        AddConstant(2, input_shape=(3,))
        MulConstant(-2.5, input_shape=(3,))
        CAdd((2, 1), l2(), input_shape=(2, 3))
        CMul((1, 1, 3), l2(), input_shape=(2, 3))
        Scale((1, 3), input_shape=(3,))
        on(positive, Power(1.5, 2, 0.5, input_shape=(3,)))
        HardTanh(-0.3, 0.6, input_shape=(8,))
        PReLU(3, input_shape=(3, 2, 4))
        RReLU(0.2, 0.7, input_shape=(8,))
        Threshold(0.2, -3, input_shape=(8,))
        LRN2D(input_shape=(6, 2, 3))
        WithinChannelLRN2D(3, 0.5, 0.6, input_shape=(2, 4, 5))
        ResizeBilinear(2, 7, True, input_shape=(2, 3, 4))
        ShareConvolution2D(3, 3, 2, activation='tanh', subsample=(1, 2), pad_h=2, pad_w=1, {_PENALTIES}, input_shape=(2, 4, 5))
        ShareConv2D(2, 2, 3, 'uniform', input_shape=(2, 4, 5))
        graph(lambda a, b: GaussianSampler()([a, b]), (4,), (4,))
        graph(lambda a, b: SelectTable(1)([a, b]), (4,), (2, 3))
        graph(lambda a, b: TimeDistributed(Merge(mode='concat'))([a, b]), (4, 2), (4, 3))
        KerasLayerWrapper(nn.Linear(3, 2), input_shape=(3,))
        KerasLayerWrapper(nn.View([6]), input_shape=(2, 3))
        KerasLayerWrapper(nn.Reshape([3, 2]), input_shape=(2, 3))
        KerasLayerWrapper(nn.Mean(2), input_shape=(2, 3))
        KerasLayerWrapper(nn.SplitTable(2), input_shape=(2, 3))
    """),
]
CASES = {"0.13.0": _BOTH, "2.3.0": _BOTH + _ONLY_2X}

# Where BigDL's answer is wrong, as docs/keras-layers.md lists: a pattern for the case, and the answer's parts.
BUGS = {
    r"'cos'": {"evaluated"},
    r"SReLU": {"evaluated", "gradients"},
    r"GaussianDropout": {"grad_input"},
    r"Scale": {"gradients"},
    r"Merge\(\[Dense": {"input_shape"},
    r"^0.13.0 Reshape\(\(-1": {"output", "evaluated"},
    r"count_include_pad=True": {"output", "grad_input", "evaluated"},
    r" Max\(|SparseEmbedding|ExpandDim\(0|nn.View": {"output_shape"},
    r"return_value=False": {"grad_input"},
}
