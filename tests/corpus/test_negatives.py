import shutil
from pathlib import Path

import soundfile

from aclib.corpus.datadir import read_data_dir
from tests.support.corpora import prepared, stems, write_file, write_sounds
from tests.support.stages import refused, run


def test_any_folder_without_copies_of_the_corpus():
    write_sounds("mine/a.wav", "mine/b.wav", "other/a.wav", "other/deep/er/c.wav")
    shutil.copy("mine/b.wav", "other/deep/renamed.wav")
    # The table names the sources, so only the bytes reveal the copy.
    prepared("csv", write_file("mine/clips.csv", "file,label,source\na.wav,owl,north\nb.wav,owl,south\n"))
    assert "deep-renamed" in run("prepare-negatives", "other", "data", "negatives").stderr
    negatives = read_data_dir("negatives")
    assert (stems(negatives), negatives.classes) == ({"a", "c"}, ["background"])
    assert "nothing but the corpus's own" in refused("prepare-negatives", "mine", "data", "none")
    assert not Path("none").exists()


def test_esc50_without_the_classes_and_sources_of_the_corpus():
    clips = {"1-1-A": "crying_baby", "1-2-A": "dog", "1-3-A": "rain", "1-3-B": "rain", "1-4-A": "rain", "1-5-A": "hen"}
    write_sounds(*(f"esc/top/audio/{name}.wav" for name in clips))
    rows = "".join(f"{name}.wav,1,{label},False,{name[2]}\n" for name, label in clips.items())
    write_file("esc/top/meta/esc50.csv", "filename,fold,category,esc10,src_file\n" + rows)
    write_sounds("mine/Crying Baby/a.wav", "mine/DOG!/b.wav", "mine/drizzle/c.wav")
    soundfile.write("mine/drizzle/1-3-A.flac", *soundfile.read("esc/top/audio/1-3-A.wav"))
    prepared("folders", "mine")
    messages = run("prepare-negatives", "esc", "data", "negatives").stderr
    assert "non-commercial" in messages
    assert "the corpus names: crying_baby, dog\n" in messages
    assert stems(read_data_dir("negatives")) == {"1-4-A", "1-5-A"}
