"""Finds and checks the policy files."""

import hashlib
from pathlib import Path

from gateway.access.policy.files import PromotionFile, RolesFile, StagesFile, SurfacesFile, TasksFile
from gateway.access.policy.rules import Policy
from gateway.access.policy.yaml_file import Location, YamlFile, suggestion
from gateway.errors import SetupError

_PACKAGE = Path(__file__).parents[2]
# The wheel carries the defaults inside the package. A checkout has them at its top.
DEFAULTS = _PACKAGE / "default_policies" if (_PACKAGE / "default_policies").is_dir() else _PACKAGE.parent / "policies"


def load_policy(folder: Path | None) -> Policy:
    """A file that `folder` lacks is taken from the defaults, so a folder stays valid when a release adds one."""
    paths = policy_paths(folder)
    files = {name: YamlFile(path) for name, path in paths.items()}
    roles = files["roles"].read_as(RolesFile)
    surfaces = files["surfaces"].read_as(SurfacesFile)
    stages = files["stages"].read_as(StagesFile)
    tasks = files["tasks"].read_as(TasksFile)
    promotion = files["promotion"].read_as(PromotionFile)

    _check_name(files["roles"], ["default_role"], roles.default_role, list(roles.roles))
    for name, role in roles.roles.items():
        for index, included in enumerate(role.includes):
            _check_name(files["roles"], ["roles", name, "includes", index], included, list(roles.roles))
    _check_name(files["stages"], ["default_stage"], stages.default_stage, list(stages.stages))

    said = "".join(part.model_dump_json() for part in (roles, surfaces, stages, tasks, promotion))
    return Policy(hashlib.sha256(said.encode()).hexdigest()[:12], roles, surfaces, stages, tasks, promotion)


def policy_paths(folder: Path | None) -> dict[str, Path]:
    defaults = {path.stem: path for path in sorted(DEFAULTS.glob("*.yaml"))}
    if folder is None:
        return defaults
    if not folder.is_dir():
        raise SetupError(f"{folder}: the policy folder does not exist. Check TASKWORLD_POLICIES.")
    own: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        if path.suffix.lower() not in (".yaml", ".yml") or path.name.startswith("."):
            continue
        name = path.stem.lower()
        # A misnamed file would silently leave the default in force.
        if name not in defaults:
            raise SetupError(f"{path}:1: is not a policy file{suggestion(path.name, (f'{n}.yaml' for n in defaults))}")
        if own.setdefault(name, path) != path:
            raise SetupError(f"{path}:1: {own[name].name} is the same policy file; keep one of them")
    return defaults | own


def _check_name(file: YamlFile, location: Location, name: str, defined: list[str]) -> None:
    if name not in defined:
        raise file.mistake(location, f"{name!r} is not defined in this file{suggestion(name, defined)}")
