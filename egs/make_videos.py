"""Build annotated MP4 videos from a corpus of clips, so that anyone can run the trecvid recipe.

prepare-data esc --esc10 ESC-50-master/ data/
python egs/make_videos.py data/ videos/
aclib recipe trecvid --corpus videos/ --annotations clips=videos/events.tsv
"""

import argparse
import csv
import sys
from collections import defaultdict
from pathlib import Path

import av
import numpy as np

from aclib.core.errors import AclibError, concerning
from aclib.corpus.datadir import Clip, DataDir, read_data_dir
from aclib.io.atomic import atomic_folder
from aclib.io.audio import read_audio

RATE, PICTURES_PER_SECOND = 16000, 2
SILENT = 1e-4
PAUSE_SECONDS = (0.5, 1.5)


def group_clips(data: DataDir, clips_per_video: int, random: np.random.Generator) -> list[list[Clip]]:
    """All clips of one source recording go into one video, so that a split by video cannot leak."""
    clips_of = defaultdict(list)
    for clip in data.clips:
        clips_of[clip.source].append(clip)
    videos: list[list[Clip]] = [[]]
    for source in random.permutation(sorted(clips_of)).tolist():
        if len(videos[-1]) >= clips_per_video:
            videos.append([])
        videos[-1] += clips_of[source]
    return videos


def sound_of(data: DataDir, clip: Clip) -> np.ndarray:
    """The clip without the digital silence that pads it, which no annotator would mark."""
    with concerning(data.recordings[clip.recording]):
        samples = np.concatenate(list(read_audio(Path(data.recordings[clip.recording]), RATE)))
    if clip.span:
        samples = samples[round(clip.span[0] * RATE) : None if clip.span[1] == -1 else round(clip.span[1] * RATE)]
    audible = np.flatnonzero(np.abs(samples) > SILENT)
    return samples[audible[0] : audible[-1] + 1] if len(audible) > RATE // 100 else samples


def write_video(path: Path, samples: np.ndarray) -> None:
    with av.open(path, "w") as video:
        pictures = video.add_stream("mpeg4", rate=PICTURES_PER_SECOND, width=64, height=48)
        sound = video.add_stream("aac", rate=RATE, layout="mono", bit_rate=64000, options={"aac_coder": "fast"})
        grey = np.full((48, 64, 3), 128, np.uint8)
        for _ in range(int(len(samples) / RATE * PICTURES_PER_SECOND)):
            video.mux(pictures.encode(av.VideoFrame.from_ndarray(grey)))
        frame = av.AudioFrame.from_ndarray(samples[None].astype(np.float32), format="fltp", layout="mono")
        frame.sample_rate, frame.pts = RATE, 0
        video.mux([*pictures.encode(None), *sound.encode(frame), *sound.encode(None)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data_dir", type=Path)
    parser.add_argument("out_dir", type=Path, help="a new folder, for the videos and events.tsv")
    parser.add_argument("--clips-per-video", type=int, default=6)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if arguments.out_dir.exists() and any(arguments.out_dir.iterdir()):
        raise AclibError(f"{arguments.out_dir}: it is not empty")
    data, random = read_data_dir(arguments.data_dir, need_labels=True), np.random.default_rng(arguments.seed)

    with atomic_folder(arguments.out_dir) as folder, (folder / "events.tsv").open("w", encoding="utf-8") as table:
        events = csv.writer(table, delimiter="\t", lineterminator="\n")
        events.writerow(["filename", "onset", "offset", "event_label"])
        for number, clips in enumerate(group_clips(data, arguments.clips_per_video, random), 1):
            name, parts = f"video{number:04d}.mp4", []
            for clip in clips:
                parts += [np.zeros(round(random.uniform(*PAUSE_SECONDS) * RATE)), sound_of(data, clip)]
                offset = sum(map(len, parts)) / RATE
                events.writerow([name, f"{offset - len(parts[-1]) / RATE:.3f}", f"{offset:.3f}", clip.label])
            write_video(folder / name, np.concatenate([*parts, np.zeros(RATE // 2)]))


if __name__ == "__main__":
    try:
        main()
    except AclibError as error:
        sys.exit(f"make_videos.py: error: {error}")
