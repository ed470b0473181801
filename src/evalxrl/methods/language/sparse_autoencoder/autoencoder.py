"""A TopK sparse autoencoder (Gao et al. 2024), trained by Adam with explicit gradients."""

from dataclasses import dataclass

import numpy as np

BATCH, STEPS, LEARNING_RATE = 256, 80, 1e-3
SAME = 0.97
"""The cosine from which two inputs share a latent. Copies of one would all fire, and overshoot."""


@dataclass
class Autoencoder:
    """`x ≈ TopK(relu(x @ encoder.T)) @ decoder`, for centered `x`. Both are `(latent, width)`."""

    encoder: np.ndarray
    decoder: np.ndarray
    """Its rows have length 1."""
    active: int

    def encode(self, inputs: np.ndarray) -> np.ndarray:
        codes = inputs @ self.encoder.T
        least = np.partition(codes, -self.active, axis=1)[:, [-self.active]]
        return np.where((codes >= least) & (codes > 0), codes, 0)

    def gradients(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of half the summed squared error, for the encoder and the decoder."""
        codes = self.encode(inputs)
        errors = codes @ self.decoder - inputs
        return ((errors @ self.decoder.T) * (codes > 0)).T @ inputs, codes.T @ errors


def train(inputs: np.ndarray, latents: int, active: int, rng: np.random.Generator) -> Autoencoder:
    """Latents start as inputs that are far apart, so that few are dead after a short training."""
    directions = _unit(inputs)
    nearest, picked = np.full(len(inputs), -1.0), [int(rng.integers(len(inputs)))]
    while len(picked) < min(latents, len(inputs)):
        nearest = np.maximum(nearest, directions @ directions[picked[-1]])
        if nearest.min() > SAME:
            break
        picked.append(int(nearest.argmin()))
    active = min(active, len(picked))
    model = Autoencoder(directions[picked] / active**0.5, directions[picked], active)
    means, squares = np.zeros((2, 2, *model.encoder.shape), inputs.dtype)
    for step in range(1, STEPS + 1):
        gradients = np.stack(model.gradients(inputs[rng.integers(len(inputs), size=BATCH)]))
        means += 0.1 * (gradients - means)
        squares += 0.01 * (gradients**2 - squares)
        rate = LEARNING_RATE * (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
        encoder_step, decoder_step = rate * means / (np.sqrt(squares) + 1e-8)
        model.encoder -= encoder_step
        model.decoder = _unit(model.decoder - decoder_step)
    return model


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
