"""bigdl_lite on LeNet and a dense VAE."""

import idx
from lenet import build_model

from benchmarks.data import FASHION_MNIST, values
from benchmarks.harness import Step, serve
from benchmarks.small_networks.cases import BATCH, HIDDEN, LATENT, PIXELS, starting_weights
from bigdl_lite import nn, optim


def dense_vae() -> nn.Module:
    image = nn.Input()
    hidden = nn.ReLU()(nn.Linear(PIXELS, HIDDEN)(image))
    code = [nn.Linear(HIDDEN, LATENT)(hidden), nn.Linear(HIDDEN, LATENT)(hidden)]
    decoded = nn.ReLU()(nn.Linear(LATENT, HIDDEN)(nn.GaussianSampler()(code)))
    return nn.Model([image], [nn.Identity()(code), nn.Sigmoid()(nn.Linear(HIDDEN, PIXELS)(decoded))])


def prepare(case: str) -> Step:
    model = dense_vae() if case == "vae" else build_model(idx.CLASSES)
    start = starting_weights([weights.shape for weights in model.get_weights()])
    model.set_weights(start)
    if case == "predict":
        sample = values(0, "float32", 1, 1, 28, 28)
        return lambda: [model.predict(sample)]

    images = idx.load_images(FASHION_MNIST, "train")
    criterion: nn.Criterion = nn.ClassNLLCriterion()
    data: tuple[object, object] = images, idx.load_labels(FASHION_MNIST, "train")
    if case == "vae":
        rows = images.reshape(-1, PIXELS)
        criterion = nn.ParallelCriterion().add(nn.KLDCriterion(), 1.0).add(nn.BCECriterion(), PIXELS)
        data = rows, [rows, rows]

    def epoch() -> list[float]:
        model.set_weights(start)
        optimizer = optim.Optimizer.create(model, data, criterion, optim.MaxEpoch(1), BATCH, optim.Adam())
        optimizer.set_progress(False).optimize()
        return optimizer.epoch_loss_history

    return epoch


if __name__ == "__main__":
    serve(prepare)
