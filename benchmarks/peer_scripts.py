"""What a user of the peers would write in place of each command. Run as: peer_scripts.py NAME ARGUMENT..."""

import sys


def paths_in(listing: str) -> list[str]:
    with open(listing) as lines:
        return [line.split(maxsplit=1)[1].strip() for line in lines]


def decode(listing: str) -> None:
    """The floor of extraction: decoding alone, on every core."""
    from concurrent.futures import ThreadPoolExecutor

    import soundfile

    from aclib.parallel.jobs import usable_cores

    with ThreadPoolExecutor(usable_cores()) as pool:
        sum(pool.map(lambda path: len(soundfile.read(path, dtype="float32")[0]), paths_in(listing)))


def mfcc(listing: str, out: str) -> None:
    import librosa
    import numpy as np

    settings = {"sr": 16000, "n_mfcc": 13, "n_fft": 512, "win_length": 400, "hop_length": 160, "n_mels": 23}
    np.savez(out, *(librosa.feature.mfcc(y=librosa.load(path, sr=16000)[0], **settings) for path in paths_in(listing)))


def ubm(feats: str, components: str, passes: str) -> None:
    import warnings

    import h5py
    from sklearn.mixture import GaussianMixture

    x = h5py.File(feats)["data"][:]
    model = GaussianMixture(
        int(components), covariance_type="diag", reg_covar=0.01, max_iter=int(passes), init_params="k-means++"
    )
    with warnings.catch_warnings(action="ignore"):
        model.fit((x - x.mean(axis=0)) / x.std(axis=0))


def mlp(feats: str, labels: str, epochs: str, out: str) -> None:
    """nnet-train's default network and optimiser, on features that are already spliced."""
    import h5py
    import numpy as np
    import torch
    from torch import nn

    archive = h5py.File(feats)
    x, numbers = torch.from_numpy(archive["data"][:]), np.unique(paths_in(labels), return_inverse=True)[1]
    x, y = (x - x.mean(0)) / x.std(0), torch.from_numpy(np.repeat(numbers, np.diff(archive["offsets"])))
    layers = [[nn.Linear(inputs, 1024), nn.ReLU(inplace=True), nn.Dropout(0.3)] for inputs in (x.shape[1], 1024)]
    network = nn.Sequential(*layers[0], *layers[1], nn.Linear(1024, numbers.max() + 1))
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    for _ in range(int(epochs)):
        for batch in torch.randperm(len(x)).split(1024):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(x[batch]), y[batch]).backward()
            optimizer.step()
    torch.save(network.state_dict(), out)


def classify(model: str, listing: str) -> None:
    import onnxruntime
    import soundfile
    import soxr

    session = onnxruntime.InferenceSession(model)
    for path in paths_in(listing):
        samples, rate = soundfile.read(path, dtype="float32", always_2d=True)
        print(path, session.run(None, {"waveform": soxr.resample(samples.mean(axis=1), rate, 16000)})[0].argmax())


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
