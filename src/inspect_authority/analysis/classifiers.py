"""Cross-validated logistic regressions and MLPs.

They are scikit-learn's `LogisticRegression()` and `MLPClassifier(256)` after a `StandardScaler`,
refitted here so that folds share their matrix products.
"""

from collections.abc import Callable, Sequence

import torch
import torch.nn.functional as F
from jaxtyping import Float, Int
from torch import Tensor

from ..engine.kernel import multiply

FOLDS = 5

Features = Float[Tensor, "row d_model"]
Rows = Int[Tensor, "row"]

Predict = Callable[[Features], Float[Tensor, "row letter"]]
"""Scores each row with the one model that wasn't trained on it."""


def assign_folds(labels: Rows, seed: int) -> Rows:
    """Each fold gets an equal share of each label."""
    shuffled = torch.randperm(len(labels), generator=torch.Generator().manual_seed(seed))
    return shuffled[labels[shuffled].argsort(stable=True)].argsort() % FOLDS


class Folded:
    """Features with each fold's own scaling, fitted on its training rows."""

    def __init__(self, features: Features, folds: Rows) -> None:
        self.folds = folds
        self.training = folds != torch.arange(FOLDS)[:, None]
        # A common shift changes no fold's result, and keeps float32 exact enough below.
        self.shift = features.mean(0)
        self.features = features - self.shift
        weights = self.training / self.training.sum(1, keepdim=True)
        self.mean = weights @ self.features
        square = weights @ self.features.square()
        variance = square - self.mean.square()
        constant = variance <= 1e-5 * square + (1e-6 * self.shift).square()
        self.inverse_scale = torch.where(constant, 1, variance.rsqrt())

    def scaled(self, shifted: Features, fold: int) -> Features:
        return (shifted - self.mean[fold]).mul_(self.inverse_scale[fold])


def fit_logistic(data: Folded, labels: Sequence[Rows], letters: int, seed: int) -> list[Predict]:
    """One fit for each fold of each set of labels, as a single convex problem."""
    rows, width = data.features.shape
    shape = (len(labels), FOLDS, letters)
    targets = F.one_hot(torch.stack(list(labels), 1), letters)[:, :, None]
    training = data.training.T[:, None, :, None]
    transposed = data.features.T.contiguous()
    weight, bias = torch.zeros(*shape, width), torch.zeros(shape)
    scale, mean = data.inverse_scale[:, None], data.mean[:, None]
    # scikit-learn fits two classes with one vector, which halves their penalty here.
    penalty = 2 if letters == 2 else 1

    def scores(shifted: Features) -> Float[Tensor, "row labels fold letter"]:
        raw = weight * scale
        products = multiply(shifted, raw.view(-1, width)).view(len(shifted), *shape)
        return products + (bias - (raw * mean).sum(-1))

    def loss() -> Tensor:
        log_p = scores(data.features).log_softmax(-1)
        errors = (log_p.exp() - targets) * training / rows
        bias.grad = errors.sum(0)
        raw = multiply(errors.view(rows, -1).T, transposed).view(weight.shape)
        weight.grad = (raw - bias.grad[..., None] * mean) * scale + weight * (penalty / rows)
        return (weight.square().sum() * penalty / 2 - (log_p * targets * training).sum()) / rows

    torch.optim.LBFGS(
        [weight, bias],
        max_iter=100,
        history_size=10,
        tolerance_grad=1e-4,
        line_search_fn="strong_wolfe",
    ).step(loss)
    return [
        lambda features, i=i: scores(features - data.shift)[torch.arange(rows), i, data.folds]  # type: ignore[misc]
        for i in range(len(labels))
    ]


def fit_mlp(data: Folded, labels: Sequence[Rows], letters: int, seed: int) -> list[Predict]:
    generator = torch.Generator().manual_seed(seed)
    networks = []
    for fold, training in enumerate(data.training):
        features = data.scaled(data.features[training], fold)
        networks.append([_train(features, each[training], letters, generator) for each in labels])

    def predictor(index: int) -> Predict:
        def predict(features: Features) -> Tensor:
            scores = torch.empty(len(features), letters)
            for fold, training in enumerate(data.training):
                held_out = data.scaled(features[~training] - data.shift, fold)
                scores[~training] = _forward(networks[fold][index], held_out)[1]
            return scores

        return predict

    return [predictor(index) for index in range(len(labels))]


def _forward(network: Sequence[Tensor], features: Features) -> tuple[Tensor, Tensor]:
    hidden = multiply(features, network[0], network[1]).relu_()
    return hidden, F.linear(hidden, network[2], network[3])


def _train(
    features: Features, labels: Rows, letters: int, generator: torch.Generator
) -> list[Tensor]:
    """Adam on batches of 200. It stops once the rows are fitted, or ten epochs bring no gain."""
    network = []
    for d_in, d_out in ((features.shape[1], 256), (256, letters)):
        bound = (6 / (d_in + d_out)) ** 0.5
        network += [
            torch.empty(s).uniform_(-bound, bound, generator=generator)
            for s in ((d_out, d_in), (d_out,))
        ]
    optimiser = torch.optim.Adam(network, lr=1e-3, weight_decay=1e-4 / 200, fused=True)
    targets = F.one_hot(labels, letters)
    best, stalled = torch.inf, 0
    for _ in range(200):
        loss = 0.0
        for batch in torch.randperm(len(labels), generator=generator).split(200):
            inputs, wanted = features.index_select(0, batch), targets[batch]
            hidden, scores = _forward(network, inputs)
            log_p = scores.log_softmax(-1)
            loss -= float((log_p * wanted).sum()) / len(labels)
            errors = (log_p.exp() - wanted) / len(batch)
            back = (errors @ network[2]).mul_(hidden > 0)
            gradients = multiply(back.T, inputs.T), back.sum(0), errors.T @ hidden, errors.sum(0)
            for weight, gradient in zip(network, gradients, strict=True):
                weight.grad = gradient
            optimiser.step()
        best, stalled = min(best, loss), stalled + 1 if loss > best - 1e-4 else 0
        if loss < 0.002 or stalled > 10:
            break
    return [weight.detach() for weight in network]


CLASSIFIERS = {"logistic": fit_logistic, "mlp": fit_mlp}
