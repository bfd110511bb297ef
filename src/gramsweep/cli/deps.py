from gramsweep.cli import COMMANDS
from gramsweep.cli.training import create_training_command
from gramsweep.settings.text import TextSettings
from gramsweep.settings.train import TREEBANK_TEXT_KEYS, WITH_TEXT, TrainSettings

_SKIPPED_KEYS = [
    "model",
    "position_weights",
    *(name for name in TrainSettings.model_fields if WITH_TEXT in TrainSettings.get_conditions(name)),
    *(name for name in TextSettings.model_fields if name not in TREEBANK_TEXT_KEYS),
]
command = create_training_command("deps", COMMANDS["deps"], _SKIPPED_KEYS, model="deps")
