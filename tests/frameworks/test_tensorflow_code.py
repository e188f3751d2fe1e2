"""What a script trained and saved goes on in this process, bit for bit."""

import pytest
from scripted import case_names, check_case, run_example, run_script
from tensorflow_support import plain

SCRIPT = "tensorflow_script.py"


def test_each_case_goes_on_as_if_it_was_never_interrupted(tmp_path):
    # One test, so that several workers do not each run the script.
    saved = run_script(SCRIPT, tmp_path)
    for name in case_names(SCRIPT):
        check_case(saved, name, plain)


@pytest.mark.parametrize("name", ["tensorflow_module.py", "gpflow_model.py"])
def test_the_example_resumes_exactly(name, capsys):
    run_example(name)
    printed = capsys.readouterr().out
    assert "resumed exactly: True" in printed
    assert "False" not in printed
