from aclib.cli import options
from aclib.cli.stage import stage


@stage("convert-feats")
@options.in_out
def command(source: str, target: str, allow_commands: bool) -> None:
    """Copy a table from one format to another.

    Here as in every stage, IN and OUT are an HDF5 archive, - (the native stream), a Kaldi specifier (ark:FILE,
    ark,t:-, scp:FILE, ark,scp:FILE,FILE) or htk:DIR; OUT may also be tsv:FILE.

    \b
    Example:
      convert-feats mfcc.h5 ark,scp:mfcc.ark,mfcc.scp
    """
    from aclib.steps.transform import transform

    transform(source, target, allow_commands, None)
