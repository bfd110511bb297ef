from gramsweep.cli import COMMANDS
from gramsweep.cli.training import create_training_command
from gramsweep.settings.train import WITH_DEPS, TrainSettings

_SKIPPED_KEYS = [
    name for name in TrainSettings.model_fields if WITH_DEPS in TrainSettings.get_conditions(name)
]
command = create_training_command("skipgram", COMMANDS["skipgram"], _SKIPPED_KEYS)
