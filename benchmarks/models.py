"""The networks that people run, in bigdl_lite. Every other contender's copy is translated from these."""

from collections.abc import Callable

import bigdl_lite as bl
from bigdl_lite import nn
from bigdl_lite.nn.containers.plain import chain


def conv(
    inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1, bias: bool = True
) -> nn.Module:
    window = kernel, kernel, stride, stride, kernel // 2, kernel // 2
    spread = (2 * groups / (inputs * kernel * kernel)) ** 0.5  # keeps the activations near 1 at any depth
    layer = nn.SpatialConvolution(inputs, outputs, *window, groups, with_bias=bias)
    return layer.set_init_method(nn.RandomNormal(0, spread))


def conv_bn(inputs: int, outputs: int, kernel: int, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    normalization = nn.SpatialBatchNormalization(outputs).set_init_method(nn.RandomUniform(0.6, 1.0))
    return [conv(inputs, outputs, kernel, stride, groups, bias=False), normalization]


def residual(inputs: int, outputs: int, stride: int, *body: nn.Module) -> nn.Module:
    same = inputs == outputs and stride == 1
    shortcut = nn.Identity() if same else chain(*conv_bn(inputs, outputs, 1, stride))
    return chain(nn.ConcatTable().add(chain(*body)).add(shortcut), nn.CAddTable(), nn.ReLU())


def classifier(planes: int, side: int, classes: int) -> list[nn.Module]:
    pooling = [nn.SpatialAveragePooling(side, side)] if side > 1 else []
    return [*pooling, nn.Reshape([planes], True), nn.Linear(planes, classes), nn.LogSoftMax()]


def resnet50() -> nn.Module:
    model, inputs = chain(*conv_bn(3, 64, 7, 2), nn.ReLU(), nn.SpatialMaxPooling(3, 3, 2, 2, 1, 1)), 64
    for width, count in (64, 3), (128, 4), (256, 6), (512, 3):
        for block in range(count):
            stride = 2 if block == 0 and width > 64 else 1
            body = [*conv_bn(inputs, width, 1), nn.ReLU(), *conv_bn(width, width, 3, stride), nn.ReLU()]
            model.add(residual(inputs, 4 * width, stride, *body, *conv_bn(width, 4 * width, 1)))
            inputs = 4 * width
    return chain(*model.modules, *classifier(inputs, 7, 1000))


def resnet20() -> nn.Module:
    model, inputs = chain(*conv_bn(3, 16, 3), nn.ReLU()), 16
    for width in 16, 16, 16, 32, 32, 32, 64, 64, 64:
        stride = width // inputs
        body = [*conv_bn(inputs, width, 3, stride), nn.ReLU(), *conv_bn(width, width, 3)]
        model.add(residual(inputs, width, stride, *body))
        inputs = width
    return chain(*model.modules, *classifier(inputs, 8, 10))


def mobilenet() -> nn.Module:
    layers, inputs = [*conv_bn(3, 32, 3, 2), nn.ReLU()], 32
    for width in 64, 128, 128, 256, 256, *[512] * 6, 1024, 1024:
        stride = 2 if width > max(inputs, 64) else 1
        layers += [
            *conv_bn(inputs, inputs, 3, stride, inputs),
            nn.ReLU(),
            *conv_bn(inputs, width, 1),
            nn.ReLU(),
        ]
        inputs = width
    return chain(*layers, *classifier(inputs, 7, 1000))


def vgg16() -> nn.Module:
    layers, inputs = [], 3
    for width, count in (64, 2), (128, 2), (256, 3), (512, 3), (512, 3):
        for _ in range(count):
            layers += [*conv_bn(inputs, width, 3), nn.ReLU()]
            inputs = width
        layers.append(nn.SpatialMaxPooling(2, 2, 2, 2))
    return chain(*layers, *classifier(inputs, 1, 10))


def inception_block(inputs: int, *widths: int) -> nn.Module:
    one, to_three, three, to_five, five, pooled = widths
    branches = [
        [conv(inputs, one, 1)],
        [conv(inputs, to_three, 1), nn.ReLU(), conv(to_three, three, 3)],
        [conv(inputs, to_five, 1), nn.ReLU(), conv(to_five, five, 5)],
        [nn.SpatialMaxPooling(3, 3, 1, 1, 1, 1, True), conv(inputs, pooled, 1)],
    ]
    block = nn.Concat(2)
    for branch in branches:
        block.add(chain(*branch, nn.ReLU()))
    return block


def inception() -> nn.Module:
    def pooling() -> nn.Module:
        return nn.SpatialMaxPooling(3, 3, 2, 2, to_ceil=True)

    def normalization() -> nn.Module:
        return nn.SpatialCrossMapLRN(5, 1e-4, 0.75)

    return chain(
        *(conv(3, 64, 7, 2), nn.ReLU(), pooling(), normalization()),
        *(conv(64, 64, 1), nn.ReLU(), conv(64, 192, 3), nn.ReLU(), normalization(), pooling()),
        inception_block(192, 64, 96, 128, 16, 32, 32),
        inception_block(256, 128, 128, 192, 32, 96, 64),
        pooling(),
        inception_block(480, 192, 96, 208, 16, 48, 64),
        inception_block(512, 160, 112, 224, 24, 64, 64),
        inception_block(512, 128, 128, 256, 24, 64, 64),
        inception_block(512, 112, 144, 288, 32, 64, 64),
        inception_block(528, 256, 160, 320, 32, 128, 128),
        pooling(),
        inception_block(832, 256, 160, 320, 32, 128, 128),
        inception_block(832, 384, 192, 384, 48, 128, 128),
        *classifier(1024, 7, 1000),
    )


def text_cnn() -> nn.Module:
    features = nn.TemporalConvolution(200, 256, 5), nn.ReLU(), nn.TemporalMaxPooling(496)
    return chain(*features, *classifier(256, 1, 20))


def last_step(cell: nn.Cell, classes: int) -> nn.Module:
    head = nn.Linear(cell.hidden_sizes[0], classes), nn.LogSoftMax()
    return chain(nn.Recurrent().add(cell), nn.Select(2, -1), *head)


def gru() -> nn.Module:
    """PyTorch resets after the state's product, BigDL before. They agree while all reset gates are equal."""
    cell = nn.GRU(200, 128)
    weights = cell.get_weights()
    for array in weights[:3]:
        array[:128] = 0
    cell.set_weights(weights)
    return last_step(cell, 20)


BUILDERS: dict[str, Callable[[], nn.Module]] = {
    "ResNet-50": resnet50,
    "ResNet-20": resnet20,
    "MobileNet": mobilenet,
    "VGG-16": vgg16,
    "Inception": inception,
    "TextCNN": text_cnn,
    "LSTM": lambda: last_step(nn.LSTM(28, 128), 10),
    "GRU": gru,
}


def build(name: str) -> nn.Module:
    """The same weights in every process."""
    bl.manual_seed(1)
    return BUILDERS[name]()
