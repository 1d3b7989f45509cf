from gateway.arguments.model import Arguments
from gateway.features.erasure.erase import SECONDS, TaskToErase, erase_task
from gateway.operation import Feature, Operation
from gateway.walk.custody import ERASE_TASK, KIND

FEATURE = Feature(
    operations=(
        Operation(
            name=ERASE_TASK,
            action="administer",
            target=TaskToErase(),
            arguments=Arguments,
            handler=erase_task,
            writes=True,
            kind=KIND,
            seconds=SECONDS,
        ),
    )
)
