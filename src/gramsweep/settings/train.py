"""The train keys: every setting that affects the vectors trained on a corpus."""

import re
from collections.abc import Mapping
from os import PathLike, fspath
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from gramsweep.settings import key_hints
from gramsweep.settings.base import OnlyWith, Selects, Settings, Stage
from gramsweep.settings.text import TextSettings


class Inherited:
    """Marks a setting whose default in a warm start is the value that the initial model records."""


INHERITED = Inherited()
VOCABULARY, SUBWORDS, POSTPROCESS = Stage("vocabulary"), Stage("subwords"), Stage("postprocess")
MAX_CONTEXT = 1000
TREEBANK_TEXT_KEYS = ("encoding", "lowercase", "case_mapping")  # The text keys that `model: deps` uses.
WARM_START_LR = 0.02  # At 0.05, training overwrites as much of the old model as it adds.


def _require_value(name: str, *values: str) -> OnlyWith:
    return OnlyWith(f"`{name}: {' or '.join(values)}`", lambda s: getattr(s, name) in values)


def _require_unset(name: str) -> OnlyWith:
    return OnlyWith(f"no `{name}`", lambda s: not getattr(s, name), "give only one")


WITHOUT_INIT_FROM = OnlyWith(
    "no `init_from`", lambda s: not s.init_from, "a warm start keeps that model's subwords, so remove it"
)
WITH_SUBWORDS = _require_value("subwords", "buckets", "ngrams")
WITH_BUCKETS, WITH_NGRAMS = _require_value("subwords", "buckets"), _require_value("subwords", "ngrams")
WITH_TEXT = OnlyWith("any model but deps", lambda s: s.model != "deps")
WITH_DEPS, WITH_ADAM = _require_value("model", "deps"), _require_value("optimizer", "adam")
WITH_NOISE = _require_value("loss", "negative-sampling", "sampled-softmax")
WITH_EARLY_STOPPING = OnlyWith("`early_stopping`", lambda s: s.early_stopping != "none")


def _convert_path(path: Any) -> Any:
    return fspath(path) if isinstance(path, PathLike) else path


def _split_names(names: Any) -> Any:
    if isinstance(names, str):
        return [name.strip() for name in names.split(",") if name.strip()]
    return [_convert_path(name) for name in names] if isinstance(names, list | tuple) else names


def _normalise_device(device: str | None) -> str | None:
    if device is not None and not re.fullmatch("cuda(:[0-9]+)?|mps|cpu", device.lower()):
        raise ValueError(f"{device!r} is not a device; choose cuda, cuda:N (such as cuda:1), mps or cpu")
    return device and device.lower()


class TrainSettings(Settings):
    model: Annotated[
        Literal["skipgram", "structgram", "dirgram", "cbow", "deps"],
        Field(
            description="A word predicts its neighbours (skipgram), with their offsets (structgram) or sides "
            "(dirgram), or its syntactic links (deps); or its neighbours predict it (cbow)."
        ),
        INHERITED,
    ] = "skipgram"
    context: Annotated[
        int,
        Field(ge=1, le=MAX_CONTEXT, description="Maximum window radius."),
        WITH_TEXT,
        _require_unset("whole_line"),
        INHERITED,
    ] = 10
    dims: Annotated[int, Field(ge=1, le=8192, description="Dimensions of a vector.")] = 300
    epochs: Annotated[int, Field(ge=1, le=10**7, description="Passes over the corpus.")] = 15
    lr: Annotated[
        float,
        Field(
            gt=0,
            description=f"Initial learning rate ({WARM_START_LR} with init_from); decays linearly to 0.",
        ),
    ] = 0.05
    ns: Annotated[
        int, Field(ge=1, le=1000, description="Negative samples per positive."), WITH_NOISE, INHERITED
    ] = 5
    zipf: Annotated[
        float,
        Field(ge=0, le=4, description="Draw negatives with probability ~ rank^-zipf; 0 is uniform."),
        WITH_NOISE,
        _require_value("noise", "zipf"),
        Selects("noise", "zipf"),
        INHERITED,
    ] = 0.5
    discard: Annotated[
        float,
        Field(gt=0, description="Subsampling threshold for frequent words; 1 keeps every token."),
        INHERITED,
    ] = 1e-4
    mincount: Annotated[
        int,
        Field(ge=0, description="Keep words seen at least this often."),
        VOCABULARY,
        _require_unset("target_size"),
        INHERITED,
    ] = 5
    target_size: Annotated[
        int | None,
        Field(ge=1, description="Keep at most this many words, instead of mincount."),
        VOCABULARY,
        INHERITED,
    ] = None
    subwords: Annotated[
        Literal["buckets", "ngrams", "none"],
        Field(description="Hashed n-grams (buckets), an explicit table (ngrams), or none."),
        SUBWORDS,
        WITHOUT_INIT_FROM,
    ] = "buckets"
    minn: Annotated[
        int,
        Field(ge=1, le=64, description="Shortest n-gram, in code points."),
        SUBWORDS,
        WITHOUT_INIT_FROM,
        WITH_SUBWORDS,
    ] = 3
    maxn: Annotated[
        int,
        Field(ge=1, le=64, description="Longest n-gram, in code points."),
        SUBWORDS,
        WITHOUT_INIT_FROM,
        WITH_SUBWORDS,
    ] = 6
    buckets: Annotated[
        int,
        Field(ge=0, le=30, description="There are 2^buckets rows for n-grams."),
        SUBWORDS,
        WITHOUT_INIT_FROM,
        WITH_BUCKETS,
    ] = 21
    hash_indexer: Annotated[
        Literal["finalfusion", "fasttext"],
        Field(description="The hash function of n-grams."),
        SUBWORDS,
        WITHOUT_INIT_FROM,
        WITH_BUCKETS,
    ] = "finalfusion"
    ngram_mincount: Annotated[
        int,
        Field(ge=0, description="Keep n-grams seen at least this often."),
        SUBWORDS,
        WITHOUT_INIT_FROM,
        WITH_NGRAMS,
        _require_unset("ngram_target_size"),
    ] = 5
    ngram_target_size: Annotated[
        int | None,
        Field(ge=1, description="Keep at most this many n-grams, instead of ngram_mincount."),
        SUBWORDS,
        WITHOUT_INIT_FROM,
        WITH_NGRAMS,
    ] = None
    seed: Annotated[int, Field(ge=0, lt=2**63, description="Seed of all random numbers.")] = 1

    loss: Annotated[
        Literal["negative-sampling", "sampled-softmax", "softmax"],
        Field(description="The loss function."),
        INHERITED,
    ] = "negative-sampling"
    noise: Annotated[
        Literal["zipf", "counts"],
        Field(description="Draw negatives by rank or by count. Giving zipf or noise_power selects it."),
        WITH_NOISE,
        INHERITED,
    ] = "counts"
    noise_power: Annotated[
        float,
        Field(
            ge=-2,
            le=2,
            description="Draw negatives with probability ~ count^noise_power; below 0 favours rare words.",
        ),
        WITH_NOISE,
        _require_value("noise", "counts"),
        Selects("noise", "counts"),
        INHERITED,
    ] = 0.75
    optimizer: Annotated[
        Literal["sgd", "adam"], Field(description="Sparse Adam needs a lower lr, such as 0.005.")
    ] = "sgd"
    beta1: Annotated[
        float, Field(ge=0, lt=1, description="Decay rate of Adam's first moment."), WITH_ADAM
    ] = 0.9
    beta2: Annotated[
        float, Field(ge=0, le=0.99999, description="Decay rate of Adam's second moment."), WITH_ADAM
    ] = 0.999
    batch_size: Annotated[
        int | None,
        Field(
            ge=16,
            le=65536,
            description="Focus tokens scored on the same weights, rounded up to a multiple of 32. "
            "By default it follows from the corpus and the settings.",
        ),
    ] = None
    backend: Annotated[
        Literal["cython", "torch"],
        Field(description="Train on the CPU (cython), or with PyTorch on `device` (torch; the extra `gpu`)."),
    ] = "cython"
    device: Annotated[
        str | None,
        Field(description="cuda, cuda:N, mps or cpu. By default the best GPU; the CPU only if named."),
        AfterValidator(_normalise_device),
        _require_value("backend", "torch"),
    ] = None
    whole_line: Annotated[
        bool,
        Field(description="Every other token of a line is a neighbour, as in baskets and sessions."),
        WITH_TEXT,
        INHERITED,
    ] = False
    position_weights: Annotated[
        bool,
        Field(description="Learn a vector of weights for each offset."),
        _require_value("model", "cbow"),
        INHERITED,
    ] = False

    context_mincount: Annotated[
        int,
        Field(ge=0, description="Keep contexts seen at least this often."),
        WITH_DEPS,
        _require_unset("context_target_size"),
        INHERITED,
    ] = 5
    context_target_size: Annotated[
        int | None,
        Field(ge=1, description="Keep at most this many contexts, instead of context_mincount."),
        WITH_DEPS,
        INHERITED,
    ] = None
    context_discard: Annotated[
        float, Field(gt=0, description="Subsampling threshold for frequent contexts."), WITH_DEPS, INHERITED
    ] = 1e-4
    dependency_depth: Annotated[
        int,
        Field(ge=0, description="Maximum number of arcs between a word and a context; 0 is no limit."),
        WITH_DEPS,
        INHERITED,
    ] = 1
    untyped_deps: Annotated[
        bool,
        Field(description="A context is the bare form, with no direction, depth or label."),
        WITH_DEPS,
        INHERITED,
    ] = False
    normalize_context: Annotated[
        bool, Field(description="Lowercase the forms in contexts."), WITH_DEPS, INHERITED
    ] = False
    use_root: Annotated[bool, Field(description="Keep the root as a context."), WITH_DEPS, INHERITED] = False
    projectivize: Annotated[bool, Field(description="Lift crossing arcs first."), WITH_DEPS, INHERITED] = (
        False
    )

    init_from: Annotated[
        str | None,
        BeforeValidator(_convert_path),
        Field(description="Start from this model, in any format, and inherit its settings."),
    ] = None
    freeze: Annotated[
        bool,
        Field(description="Do not update the vectors of that model's words."),
        OnlyWith("`init_from`", lambda s: bool(s.init_from)),
    ] = False
    keep_context: Annotated[
        bool,
        Field(description="Store the context vectors (output rows), for warm starts and predictions."),
        WITH_TEXT,
    ] = False

    holdout: Annotated[
        float,
        Field(ge=0, le=0.5, description="Fraction of the corpus, at its end, used only to measure the loss."),
    ] = 0
    watch: Annotated[
        tuple[str, ...],
        BeforeValidator(_split_names),
        Field(description="Benchmarks to score after each epoch: comma-separated names or files."),
    ] = ()
    watch_neighbours: Annotated[
        bool, Field(description="Log the neighbours of some common and uncommon words after each epoch.")
    ] = False
    early_stopping: Annotated[
        Literal["none", "holdout", "watch"],
        Field(description="Stop when the held-out loss, or the mean watched score, no longer improves."),
    ] = "none"
    patience: Annotated[
        int, Field(ge=1, description="Stop after this many epochs without improvement."), WITH_EARLY_STOPPING
    ] = 2

    add_context: Annotated[
        float,
        Field(ge=0, le=100, description="Add the context vectors, with this weight, to the result."),
        POSTPROCESS,
        WITH_TEXT,
    ] = 0
    center: Annotated[bool, Field(description="Subtract the mean vector from the result."), POSTPROCESS] = (
        False
    )
    remove_components: Annotated[
        int,
        Field(ge=0, description="Remove this many top principal components from the result."),
        POSTPROCESS,
    ] = 0

    @model_validator(mode="before")
    @classmethod
    def _apply_warm_start_learning_rate(cls, values: Any) -> Any:
        return (
            {"lr": WARM_START_LR, **values}
            if isinstance(values, Mapping) and values.get("init_from")
            else values
        )

    @classmethod
    def suggest_key(cls, name: str) -> str:
        if name in TextSettings.model_fields:
            return "it is a text key, so it belongs in the corpus's entry under `corpora:`"
        return key_hints.suggest_key(name, [*cls.model_fields, "threads"])

    @classmethod
    def suggest_value(cls, name: str, value: object) -> str | None:
        return key_hints.find_value_hint(name, value)

    def check(self) -> None:
        if self.subwords != "none" and self.minn > self.maxn:
            raise ValueError(f"minn ({self.minn}) is above maxn ({self.maxn}); lower minn or raise maxn")
        if self.whole_line and (
            self.model == "structgram" or (self.model == "cbow" and self.position_weights)
        ):
            raise ValueError("whole_line has no fixed offsets; use skipgram, dirgram or plain cbow with it")
        if self.early_stopping != "none" and not getattr(self, self.early_stopping):
            raise ValueError(
                f"early_stopping: {self.early_stopping} needs the setting {self.early_stopping} too"
            )
        if self.remove_components >= self.dims:
            raise ValueError(f"remove_components must be below dims ({self.dims})")

    def to_record(self, *stages: str) -> dict[str, Any]:
        """Omits a device's index, which changes no result, and the default back end, which names no run."""
        record = super().to_record(*stages)
        if record.get("backend") == "cython":
            del record["backend"]
        if "device" in record:
            record["device"] = record["device"].partition(":")[0]
        return record

    def remove_postprocessing(self) -> Self:
        """Return the settings of the training run that this result is computed from."""
        trained = self.to_record("vocabulary", "subwords", "train") | {"device": self.device}
        return self.from_record({**trained, "keep_context": self.keep_context or self.add_context > 0})

    def list_input_files(self) -> list[Path]:
        """Return the files that training reads besides the corpus."""
        watched = [path for path in map(Path, self.watch) if path.is_file()]
        return [Path(self.init_from).expanduser(), *watched] if self.init_from else watched
