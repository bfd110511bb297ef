"""The path patterns of the results, in Snakemake's syntax. The rules and the library share them."""

DOWNLOAD = "<results>/downloads/{download}"

_TEXT_DIRECTORY = "<results>/corpora/{text}"
TEXT = f"{_TEXT_DIRECTORY}/text.txt"
TEXT_MANIFEST = f"{_TEXT_DIRECTORY}/text.json"

_VOCABULARY_DIRECTORY = _TEXT_DIRECTORY + "/{vocabulary}"
VOCABULARY = f"{_VOCABULARY_DIRECTORY}/vocabulary.npz"
VOCABULARY_MANIFEST = f"{_VOCABULARY_DIRECTORY}/vocabulary.json"
TOKENS = f"{_VOCABULARY_DIRECTORY}/tokens.u32"
TOKENS_MANIFEST = f"{_VOCABULARY_DIRECTORY}/tokens.json"
_SUBWORDS_STEM = _VOCABULARY_DIRECTORY + "/subwords/{subwords}"
SUBWORDS = f"{_SUBWORDS_STEM}.npz"
SUBWORDS_MANIFEST = f"{_SUBWORDS_STEM}.json"

# File names within the directory of a run or a baseline.
MODEL_NAME = "model.fifu"
CHECKPOINT_NAME = "checkpoint"
ITEMS_NAME = "items"
_SCORES_NAME = "scored.json"

RUN_DIRECTORY = "<results>/runs/{run}"
MODEL = f"{RUN_DIRECTORY}/{MODEL_NAME}"
RUN_MANIFEST = f"{RUN_DIRECTORY}/run.json"
SCORES_MANIFEST = f"{RUN_DIRECTORY}/{_SCORES_NAME}"
EXPORT = RUN_DIRECTORY + "/model{suffix}"
EXPORT_MANIFEST = f"{EXPORT}.json"
BASELINE_SCORES_MANIFEST = "<results>/baselines/{baseline}/" + _SCORES_NAME

ROUND_MANIFEST = "<results>/tuning/round-{round}.json"
TRIAL_MANIFEST = "<results>/trials/{trial}/trial.json"
TUNING_MANIFEST = "<results>/tuning.json"
WINNERS_NAME = "winners"

REPORT_FILE = "<results>/{name}"
REPORT_MANIFEST = "<results>/report.json"
DIGEST_CACHE = "<results>/.digests.json"


def get_log_pattern(output_pattern: str, name: str) -> str:
    """Return the pattern of the log `name`.log in the directory that mirrors that of `output_pattern`."""
    directory = output_pattern.replace("<results>", "<logs>").rpartition("/")[0]
    return f"{directory}/{name}.log"
