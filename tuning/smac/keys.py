"""A scenario file's keys: those of SMAC 2.10, SMAC3 1.4, ParamILS and GPS, and the values that it gives them.

Letter case, hyphens and underscores do not tell keys apart, so `cutoff_time` stands for `cutoffTime` too.
"""

import functools
import re
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.files import read_lines
from tuning._base.text import brief
from tuning.scenarios.assignments import Assignment, Given, Option

_MEBIBYTES = 1
_MOST_PROBLEMS = 10
_ASSIGNMENT = re.compile(r"-*+([A-Za-z][\w.-]*+)(?:\s*+[=:]|\s|$)\s*+(.*)")

# Each key that is used, with its other names.
_USED = {
    "algo": "algo_exec ta",
    "execdir": "algo_exec_dir",
    "paramfile": "pcs_file pcs_fn",
    "aclib": "",  # Evotune's own: SMAC's files do not say which call a wrapper takes.
    "deterministic": "algo_deterministic",
    "run_obj": "run_objective",
    "overall_obj": "intra_obj intra_instance_obj",
    "inter_obj": "inter_instance_obj",
    "cost_for_crash": "transform_crashed_quality_value",
    "cutoff_time": "cutoff algo_cutoff_time target_run_cputime_limit",
    "cutoff_length": "algo_cutoff_length",
    "adaptive_capping": "ac",
    "runcount_limit": "number_of_runs_limit num_runs_limit total_num_runs_limit ta_run_limit max_evals",
    "cputime_limit": "tunertime_limit tuner_timeout algo_runs_timelimit",
    "wallclock_limit": "runtime_limit",
    "instance_file": "instances instance_dir instance_seed_file train_inst_fn",
    "test_instance_file": "test_instances test_instance_dir test_instance_seed_file test_inst_fn",
    "instance_suffix": "instance_regex",
    "test_instance_suffix": "test_instance_regex",
    "use_instances": "",
    "check_instances_exist": "",
    "feature_file": "instance_feature_file feature_fn",
    "skip_features": "ignore_features",
    "initial_incumbent": "",
    "retry_crashed_count": "retry_target_algorithm_run_count",
    "seed": "num_run",
    "cores": "num_concurrent_algo_execs max_concurrent_algo_execs",
}

# These steer another tuner's search, validation and records. A * stands for any ending.
_NOT_USED = """
    outdir output_dir* output_file_suffix rungroup* verbose* console_log_level log_* save_* quick_saves
    intermediary_saves state_* write_json_data config_tracking clean_old_state_on_success user_run_log
    validat* num_validation_runs num_test_instances num_seeds_per_test_instance max_timestamp min_timestamp
    mult_factor mode exec_mode execution_mode init_mode initialization_mode initial_challenger* initial_n
    initial_incumbent_runs always_race_default always_run_initial_config iteration_limit num_iterations
    max_incumbent_runs min_r max_r intens* frac_rawruntime deterministic_instance_ordering seed_offset
    ac_add_slack ac_mult_slack cap_slack cap_add_slack doubling_capping* iterative_capping* unbiased_capping*
    acq* ei_func expected_improvement_function num_challengers num_ei_random num_ls_random
    num_local_search_random continuous_neighbors sls_* rand_prob random_configuration_chooser rf_* num_trees
    split_min num_pca transform_y imputation_iterations mask_* treat_censored_data_as_uncensored
    max_norun_challenge_limit hydra_* share* input_psmac_dirs use_cpu_time_in_tunertime use_ta_time
    abort_on_first_run_crash limit_resources kill_run_exceeding_captime* check_sat_consistency*
    transform_crashed_quality cache_runs*
    approach n r ps psa min_runs max_runs random_restart pruning bound_multiplier max_its init
    experiment_dir temp_dir
"""

# Each is refused unless it is empty or switched off.
_REFUSED = {
    "memory_limit": "Have the wrapper keep the limit, as AClib's does with --mem-limit in algo.",
    "multi_objectives": "A wrapper's result has one cost. For several, see docs/guides/trade-offs.md.",
    "par_factor": "Write it in overall_obj, as in PAR10.",
    "abort_on_crash": "Have the wrapper report ABORT where the study must stop.",
    "verify_sat": "Have the wrapper check each answer, and report CRASHED for a wrong one.",
    "tae_transform*": "Have the wrapper report the transformed figure.",
    "tae": "The wrapper always runs as a program. For AClib2's call, write aclib = true.",
    "pre_scenario_command pre_cmd": "Run it before the study.",
    "post_scenario_command post_cmd": "Run it after the study.",
    "search_subspace*": "Narrow the ranges in the parameter file.",
    "option_file* scenario_file": "Copy that file's keys into this one.",
    "restore_* warmstart*": "To reuse SMAC3's runs, pass its runhistory.json with --earlier.",
    "terminate_on_delete": "End a study early with `evotune finish`.",
}
_OFF = ("", "0", "false", "no", "none")
_USUAL = {"tae": "cli", "multi_objectives": "cost"}  # SMAC's defaults, which ask for nothing

OPTIONS = [
    Option(key, [f"--{key.replace('_', '-')}", *others], meaning)
    for key, meaning, *others in (
        ("runcount_limit", "Runs in all, or none. A larger number extends the study."),
        ("cputime_limit", "The sum of the runtimes that the wrapper reports, in seconds."),
        ("wallclock_limit", "Seconds on the clock, over all resumes."),
        ("cutoff_time", "The seconds that one run may take."),
        ("adaptive_capping", "false gives every run the whole cutoff."),
        ("cores", "Runs at once.", "--workers"),
        ("seed", "The study's seed."),
        ("deterministic", "false if the wrapper's seed makes a difference."),
        ("run_obj", "runtime or quality."),
        ("overall_obj", "mean, mean10, PAR2 and the like."),
        ("algo", "The wrapper, with any arguments of its own."),
        ("execdir", "Where the wrapper runs."),
        ("paramfile", "The parameters.", "--pcs-file"),
        ("instance_file", "The list or the folder of the training instances."),
        ("test_instance_file", "The list or the folder of the test instances."),
        ("feature_file", "The instances' features."),
    )
]


def _folded(key: str) -> str:
    return re.sub("[-_]", "", key).lower()


_SPELLINGS = {name: key for key, others in _USED.items() for name in (key, *others.split())}
_KEYS = {_folded(name): key for name, key in _SPELLINGS.items()}


def used_as(spelling: str) -> str | None:
    """The key that a spelling stands for, if it is one that Evotune uses."""
    return _KEYS.get(_folded(spelling))


def _is_among(spelling: str, keys: str) -> bool:
    """`keys` are separated by white space."""
    return bool(_pattern(keys).fullmatch(_folded(spelling)))


@functools.cache
def _pattern(keys: str) -> re.Pattern[str]:
    return re.compile("|".join(_folded(keys).replace("*", ".*").split()))


def read_keys(file: Path, overrides: Mapping[str, Any]) -> tuple[Given, list[str]]:
    """Each used key's last value, and the keys that are not used. All others are refused at once."""
    given: Given = defaultdict(lambda: Assignment([], str(file), Path()))
    idle: dict[str, None] = {}
    problems: list[str] = []

    def add(spelling: str, assignment: Assignment) -> None:
        if key := used_as(spelling):
            given[key] = assignment
        elif _is_among(spelling, _NOT_USED):
            idle[spelling] = None
        elif refused := next((key for key in _REFUSED if _is_among(spelling, key)), None):
            if "".join(map(str, assignment.values)).lower() not in (*_OFF, _USUAL.get(refused)):
                problems.append(f"{assignment.place}: it is not supported. {_REFUSED[refused]}")
        else:
            hint = checks.suggestion(spelling[:80].lower(), _SPELLINGS)
            hint = hint if len(hint) < 200 else "If it only steers another tuner's search, remove it."
            problems.append(f"{assignment.place}: Evotune knows no such key. {hint}")

    for place, text in read_lines(file, _MEBIBYTES):
        if len(problems) == _MOST_PROBLEMS:
            break
        if match := _ASSIGNMENT.fullmatch(text.replace("\xa0", " ")):
            value = _unquoted(match[2]) if used_as(match[1]) != "algo" else match[2]
            add(match[1], Assignment([value], f"{place}, {match[1][:80]}", Path()))
        else:
            problems.append(f"{place}: expected `key = value`, but found {brief(text)}.")
    for key, value in overrides.items():
        if value is not None:
            add(key, Assignment.of_option(key, value))
    if problems:
        raise TuningError("\n".join(problems))
    return given, list(idle)


def _unquoted(value: str) -> str:
    return value[1:-1] if re.fullmatch(r""""[^"]*"|'[^']*'""", value) else value
