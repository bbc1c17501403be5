"""gzip data that some inflaters get wrong."""
import zlib

import pytest

from support.commands import pconv


@pytest.mark.parametrize("buffer_size", [64 << 10, 256 << 10])
def test_a_block_that_ends_just_after_a_full_buffer_is_not_the_last(tmp_path, buffer_size):
    """ISA-L before 2.32 fails this on AArch64."""
    lines = 50000
    plain = b"a;b 1\n" * lines
    end = buffer_size + 1
    packer = zlib.compressobj(wbits=31, strategy=zlib.Z_HUFFMAN_ONLY)
    blocks = [packer.compress(piece) + packer.flush(zlib.Z_SYNC_FLUSH)
              for piece in (plain[:end - 601], plain[end - 601:end], plain[end:])]
    (tmp_path / "in.gz").write_bytes(b"".join(blocks) + packer.flush())
    assert pconv(tmp_path / "in.gz", "--strict", "-t", "collapsed").stdout == f"a;b {lines}\n"
