"""Word embeddings in plain NumPy: slow, short, and independent of the kernel.

`train_skipgram` is the textbook model. The rest defines every model and loss, as the kernel's oracle.
"""

from collections import Counter

import numpy as np


def compute_sigmoid(x):
    return 1 / (1 + np.exp(-x))


def train_skipgram(lines, size, dims=16, context=2, negatives=5, lr=0.05, epochs=5, seed=1):
    """Skip-gram on the `size` most frequent words, with uniform negatives.

    Returns the words, their vectors, and each epoch's mean loss.
    """
    rng = np.random.default_rng(seed)
    words = [word for word, _ in Counter(word for line in lines for word in line).most_common(size)]
    ids = {word: word_id for word_id, word in enumerate(words)}
    lines = [[ids[word] for word in line if word in ids] for line in lines]
    inputs, outputs = rng.uniform(-1 / dims, 1 / dims, (2, len(words), dims))
    labels = np.array([1] + [0] * negatives)
    history = []
    for epoch in range(epochs):
        losses = []
        for line_index, line in enumerate(lines):
            rate = lr * (1 - (epoch + line_index / len(lines)) / epochs)
            for index, focus in enumerate(line):
                for offset in list_offsets(line, index, rng.integers(1, context + 1)):
                    target = line[index + offset]
                    negative_ids = (target + rng.integers(1, len(words), negatives)) % len(words)
                    rows, hidden = [target, *negative_ids], inputs[focus].copy()
                    probabilities = compute_sigmoid(outputs[rows] @ hidden)
                    losses.append(-np.log(np.where(labels, probabilities, 1 - probabilities)).sum())
                    inputs[focus] += rate * (labels - probabilities) @ outputs[rows]
                    np.add.at(outputs, rows, rate * np.outer(labels - probabilities, hidden))
        history.append(np.mean(losses))
    return words, inputs, history


def list_offsets(line, index, radius):
    return [offset for offset in range(-radius, radius + 1) if offset and 0 <= index + offset < len(line)]


def get_offset_index(offset, context):
    return context + offset - (offset > 0)


OUTPUT_ROW = {
    "skipgram": lambda word, offset, context: word,
    "dirgram": lambda word, offset, context: 2 * word + (offset > 0),
    "structgram": lambda word, offset, context: 2 * context * word + get_offset_index(offset, context),
}


def generate_examples(lines, model, context, whole_line=False):
    """Yield each (probability, [(input word, offset index)], output row) of a pass without subsampling."""
    for line in lines:
        radii = [len(line)] if whole_line else range(1, context + 1)
        for index, focus in enumerate(line):
            for radius in radii:
                probability, offsets = 1 / len(radii), list_offsets(line, index, radius)
                if model != "cbow":
                    for offset in offsets:
                        yield (
                            probability,
                            [(focus, 0)],
                            OUTPUT_ROW[model](line[index + offset], offset, context),
                        )
                elif offsets:
                    yield (
                        probability,
                        [(line[index + offset], get_offset_index(offset, context)) for offset in offsets],
                        focus,
                    )


# A loss takes every output row's score, and returns its value and minus its derivative by each score.


def compute_negative_sampling_loss(scores, target, noise, negatives):
    """In expectation over negatives that follow `noise` and are never the target."""
    expected_draws = negatives * noise / (1 - noise[target])
    expected_draws[target] = 0
    gradients = -expected_draws * compute_sigmoid(scores)
    gradients[target] = compute_sigmoid(-scores[target])
    return np.logaddexp(0, -scores[target]) + expected_draws @ np.logaddexp(0, scores), gradients


def compute_softmax_loss(scores, target):
    probabilities = np.exp(scores) / np.exp(scores).sum()
    return -np.log(probabilities[target]), (np.arange(len(scores)) == target) - probabilities


def compute_sampled_softmax_loss(scores, target, noise, samples):
    """The mean over `samples`, each a row of negatives drawn from `noise`."""
    rows = np.insert(samples, 0, target, axis=1)
    weights = np.exp(scores[rows] - np.log(samples.shape[1] * noise[rows]))
    probabilities = weights / weights.sum(axis=1, keepdims=True)
    expected = np.bincount(rows.ravel(), probabilities.ravel(), len(scores)) / len(samples)
    return -np.log(probabilities[:, 0]).mean(), (np.arange(len(scores)) == target) - expected


def compute_batch_update(examples, loss, word_rows, inputs, outputs, position_weights=None, undivided=True):
    """Return the summed loss, the pair count and each matrix's update at lr 1, on fixed weights.

    `word_rows[word]` lists the input rows whose mean is that word.
    With `undivided`, each input row gets its mean's whole update; without, minus its true gradient.
    """
    total = pairs = 0
    updates = [np.zeros_like(matrix) for matrix in (inputs, outputs, position_weights) if matrix is not None]
    for probability, sources, target in examples:
        vectors = [inputs[word_rows[word]].mean(axis=0) for word, _ in sources]
        weights = [1 if position_weights is None else position_weights[index] for _, index in sources]
        hidden = np.mean([vector * weight for vector, weight in zip(vectors, weights, strict=True)], axis=0)
        value, gradients = loss(outputs @ hidden, target)
        total, pairs = total + probability * value, pairs + probability
        updates[1] += probability * np.outer(gradients, hidden)
        update = probability * gradients @ outputs
        for (word, index), vector, weight in zip(sources, vectors, weights, strict=True):
            scale = 1 if undivided else 1 / (len(sources) * len(word_rows[word]))
            np.add.at(updates[0], word_rows[word], scale * update * weight)
            if position_weights is not None:
                updates[2][index] += update * vector / len(sources)
    return total, pairs, updates


def compute_adam_update(updates, lr, beta1, beta2):
    """Return the change of the weights at the last of these negative gradients."""
    mean = square = 0
    for update in updates:
        mean, square = beta1 * mean + (1 - beta1) * update, beta2 * square + (1 - beta2) * update**2
    return lr * mean / (1 - beta1 ** len(updates)) / np.sqrt(square / (1 - beta2 ** len(updates)))
