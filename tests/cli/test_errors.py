from varsim import cli


def test_an_error_spells_out_the_control_characters_of_a_files_name(tmp_path, capsys):
    assert cli.run(["compare", str(tmp_path / "a\x1b[2Jb.csv")]) == cli.BAD_INPUT
    message = capsys.readouterr().err
    assert "\x1b" not in message and r"a\x1b[2Jb.csv" in message
