import wholeroom
from wholeroom import export


def test_a_tilde_is_the_home_folder_in_outputs_as_in_inputs(tmp_path, monkeypatch):
    room = wholeroom.demo(colour=False)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    assert room.save("~/room") == tmp_path / "home" / "room"
    export.write(wholeroom.load("~/room"), "~/room.ply")
    assert (tmp_path / "home" / "room.ply").is_file()
    assert [path.name for path in tmp_path.iterdir()] == ["home"]
