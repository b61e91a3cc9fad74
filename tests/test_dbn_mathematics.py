from itertools import product

import numpy as np
import pytest

from tagger.actions.dbn import DBN
from tagger.actions.network import compete
from tagger.actions.rbm import BinaryRBM, GaussianRBM
from tagger.base.logistic import sigmoid
from tagger.training.fitting.fine_tuning import through_rivalry


def states(units):
    return np.array(list(product([0.0, 1.0], repeat=units)))


def tiny(kind):
    random = np.random.default_rng(0)
    rbm = GaussianRBM(4, 3, random, sigma=0.7) if kind == "gaussian" else BinaryRBM(4, 3, random)
    rbm.W, rbm.b, rbm.c = random.normal(size=(4, 3)), random.normal(size=3), random.normal(size=4)
    v = random.normal(size=(6, 4))
    return rbm, v if kind == "gaussian" else (v > 0).astype(float)


def finite_differences(loss, parameter):
    slopes = np.zeros_like(parameter)
    for index in np.ndindex(parameter.shape):
        parameter[index] += 1e-6
        above = loss()
        parameter[index] -= 2e-6
        slopes[index] = (above - loss()) / 2e-6
        parameter[index] += 1e-6
    return slopes


both_kinds = pytest.mark.parametrize("kind", ["gaussian", "binary"])


@both_kinds
def test_energies_are_the_papers_equations_2_and_3(kind):
    rbm, data = tiny(kind)
    v, h = data[0], np.array([1.0, 0.0, 1.0])
    pairs = sum(v[i] * rbm.W[i, j] * h[j] for i in range(4) for j in range(3))
    if kind == "gaussian":
        expected = ((v - rbm.c) ** 2).sum() / (2 * 0.7**2) - pairs / 0.7 - rbm.b @ h
    else:
        expected = -pairs - rbm.b @ h - rbm.c @ v
    assert rbm.energy(v[None], h[None]) == pytest.approx([expected])


@both_kinds
def test_free_energy_and_hidden_means_equal_an_enumeration(kind):
    rbm, v = tiny(kind)
    weights = np.array([np.exp(-rbm.energy(v, np.tile(h, (len(v), 1)))) for h in states(3)])
    assert rbm.free_energy(v) == pytest.approx(-np.log(weights.sum(axis=0)))
    assert rbm.hidden_mean(v) == pytest.approx((weights / weights.sum(axis=0)).T @ states(3))


def test_visible_means_follow_from_the_energy():
    h = np.array([[1.0, 0.0, 1.0]])
    binary, _ = tiny("binary")
    weights = np.exp(-binary.energy(states(4), h.repeat(16, axis=0)))
    assert binary.visible_mean(h)[0] == pytest.approx(weights @ states(4) / weights.sum())
    gaussian, _ = tiny("gaussian")
    mode = gaussian.visible_mean(h)
    slopes = finite_differences(lambda: gaussian.energy(mode, h)[0], mode)
    assert slopes == pytest.approx(np.zeros((1, 4)), abs=1e-6)


@both_kinds
def test_contrastive_divergence_follows_the_free_energys_gradient(kind):
    rbm, v = tiny(kind)
    data, model = v[:3], v[3:]

    def gap():
        return rbm.free_energy(model).mean() - rbm.free_energy(data).mean()

    for parameter, gradient in zip((rbm.W, rbm.b, rbm.c), rbm.contrast(data, model), strict=True):
        assert gradient == pytest.approx(finite_differences(gap, parameter), abs=1e-6)


def test_a_binary_rbm_learns_to_make_its_data_likely():
    random = np.random.default_rng(0)
    patterns = np.array([[1, 1, 1, 0, 0, 0], [0, 0, 0, 1, 1, 1]], np.float32)
    rbm = BinaryRBM(6, 4, random)
    rbm.train(patterns.repeat(20, axis=0), 0.3, 300, 10, random)
    total = np.exp(-rbm.free_energy(states(6))).sum()
    assert np.exp(-rbm.free_energy(patterns)).sum() / total > 0.7  # By chance, 2 in 64.


def test_pretraining_alone_tells_two_clusters_apart():
    random = np.random.default_rng(0)
    side = np.repeat([-1, 1], 100)
    v = (side[:, None] * 1.5 + random.normal(size=(200, 10))).astype(np.float32)
    dbn = DBN.random([10, 8, 4, 2], random)
    dbn.pretrain(v, 0.05, 100, 10, random)
    top = dbn.forward(v)[-2]
    assert np.abs(top[side < 0].mean(axis=0) - top[side > 0].mean(axis=0)).max() > 0.5


@pytest.mark.parametrize("direct", [False, True])
def test_fine_tuning_gradients_equal_finite_differences(direct):
    random = np.random.default_rng(0)
    dbn = DBN(
        [random.normal(size=shape) for shape in ((5, 4), (4, 3), (3, 3))],
        [random.normal(size=size) for size in (4, 3, 3)],
        random.normal(size=(5, 3)) if direct else None,
    )
    v, shown = random.normal(size=(7, 5)), random.random((7, 3)) < 0.4
    rivals = np.array([[0, 1, 0], [1, 0, 1], [0, 1, 0]], float)

    def loss():
        odds = compete(dbn.logits(v), rivals)[0]
        return (np.logaddexp(0, odds) - shown * odds).sum()

    layers = dbn.forward(v)
    odds, strength, against = compete(layers[-1], rivals)
    error = through_rivalry(sigmoid(odds) - shown, strength, against, rivals)
    for parameter, gradient in zip(dbn.parameters(), dbn.gradients(layers, error), strict=True):
        assert gradient == pytest.approx(finite_differences(loss, parameter), abs=1e-5)


def test_rival_actions_share_a_probability_and_others_do_not():
    rivals = np.array([[0, 1, 0], [1, 0, 0], [0, 0, 0]], float)
    probabilities = sigmoid(compete(np.full((1, 3), 9.0), rivals)[0])
    assert probabilities[0] == pytest.approx([0.5, 0.5, 1], abs=1e-3)
