"""DeepSeek Harness's published tools, unchanged, in the sandbox and without the network."""

import pytest
from harness import Claw, text_of, write_files

ENTRIES = """
    - id: prompt
      name: '@deepseek-ai/dsh-system-prompt'
      config: { persona: 'Costs are in ${dollars}.' }
    - name: '@deepseek-ai/dsh-tools'
    - id: files
      group: true
      config:
        - name: '@deepseek-ai/dsh-fs-local'
          config:
            cwd: !!js process.env.PROJECT ?? process.env.HOME
        - name: '@deepseek-ai/dsh-tool-fs@0.1.0-rc.8'
        - name: '@deepseek-ai/dsh-tool-str-replace-editor@0.1.0-rc.8'
    - name: '@deepseek-ai/dsh-tool-bash@0.1.0-rc.8'
    - name: '@deepseek-ai/dsh-bash-local'
    - name: '@deepseek-ai/dsh-shell-env'
    - name: '@deepseek-ai/dsh-subprocess-local'
    - name: ./windows.mjs
      disabled: !!js process.platform !== 'win32'
    """


@pytest.fixture(scope="module")
def claw(tmp_path_factory, cache):
    claw = Claw(tmp_path_factory.mktemp("harness"), cache)
    claw.project = write_files(claw.folder / "project", {"notes.txt": "high water\n"})
    files = {"cordis.yml": ENTRIES, "windows.mjs": "throw new Error('not here')"}
    grants = {"network": False, "write": [str(claw.project)]}
    claw.entries(dsh={"permissions": grants, "env": {"PROJECT": str(claw.project)}})
    claw.run("plugin", "install", write_files(claw.folder / "dsh", files), "--yes")
    claw.serve()
    yield claw
    claw.close()


def test_the_file_tools_write_read_and_edit(claw):
    claw.call("write", file_path="log.txt", content="ebb\n")
    assert "ebb" in text_of(claw.call("read", file_path="log.txt"))
    claw.call("edit", file_path="log.txt", old_string="ebb", new_string="flood")
    assert (claw.project / "log.txt").read_text() == "flood\n"


def test_the_editor_views_and_replaces(claw):
    path = str(claw.project / "notes.txt")
    assert "high water" in text_of(claw.call("str_replace_editor", command="view", path=path))
    claw.call("str_replace_editor", command="str_replace", path=path, old_str="high", new_str="low")
    assert (claw.project / "notes.txt").read_text() == "low water\n"


def test_bash_gives_output_and_exit_code(claw):
    result = claw.call("bash", command="echo $((6 * 7)); exit 3", description="Multiply")
    assert text_of(result) == "42\n[exit code: 3]"


def test_they_cannot_read_what_was_not_granted(claw):
    secret = write_files(claw.folder / "private", {"key": "swordfish"}) / "key"
    read = claw.call("read", code=1, file_path=str(secret))
    shell = claw.call("bash", command=f"cat {secret}", description="Read")
    for text in map(text_of, [read, shell]):
        assert "denied" in text.lower() and "swordfish" not in text


def test_their_prompt_sections_join_the_system_prompt(claw):
    built = claw.json("hooks", "emit", "before_prompt_build")["appendSystemContext"]
    assert built.startswith("Costs are in ${dollars}.")
    assert "exit code" in built
