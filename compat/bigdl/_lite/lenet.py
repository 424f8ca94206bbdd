"""LeNet-5, and the steps of training it on MNIST that scripts import. `options` are their command lines'."""

from typing import Any

from bigdl._lite.samples import Sample
from bigdl._lite.wrapping import wrap
from bigdl.dataset import mnist
from bigdl_lite import nn, optim

__all__ = ["get_end_trigger", "get_mnist", "preprocess_mnist", "validate_optimizer"]


def build_model(class_num: int) -> Any:
    """Log-probabilities for images of 28x28 pixels."""
    model = nn.Sequential().add(nn.Reshape([1, 28, 28]))
    for planes in (1, 6), (6, 12):
        model.add(nn.SpatialConvolution(*planes, 5, 5)).add(nn.Tanh()).add(nn.SpatialMaxPooling(2, 2, 2, 2))
    model.add(nn.Reshape([192])).add(nn.Linear(192, 100)).add(nn.Tanh())
    return wrap(model.add(nn.Linear(100, class_num)).add(nn.LogSoftMax()))


def get_mnist(sc: Any, data_type: str = "train", location: str = "/tmp/mnist") -> Any:
    """An RDD of (image, label from 1)."""
    images, labels = mnist.read_data_sets(location, data_type)
    return sc.parallelize(list(zip(images, labels + 1, strict=True)))


def preprocess_mnist(sc: Any, options: Any) -> tuple[Any, Any]:
    """RDDs of normalised Samples, for training and for testing."""

    def samples(part: str, mean: float, std: float) -> Any:
        pairs = get_mnist(sc, part, options.dataPath)
        return pairs.map(lambda pair: Sample.from_ndarray((pair[0] - mean) / std, pair[1]))

    return samples("train", mnist.TRAIN_MEAN, mnist.TRAIN_STD), samples(
        "test", mnist.TEST_MEAN, mnist.TEST_STD
    )


def get_end_trigger(options: Any) -> Any:
    kind = optim.MaxEpoch if options.endTriggerType.lower() == "epoch" else optim.MaxIteration
    return wrap(kind(options.endTriggerNum))


def validate_optimizer(optimizer: Any, test_data: Any, options: Any) -> None:
    """Have it measure the accuracy, and write a checkpoint, after each epoch."""
    optimizer.set_validation(options.batchSize, test_data, optim.EveryEpoch())
    optimizer.set_checkpoint(optim.EveryEpoch(), options.checkpointPath)
