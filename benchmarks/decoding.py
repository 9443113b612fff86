"""The offline baseline: decode a bag's messages one by one with rosbags, and do nothing more."""

import sys
from pathlib import Path

from rosbags.highlevel import AnyReader

if __name__ == "__main__":
    with AnyReader([Path(sys.argv[1])]) as reader:
        for connection, _, payload in reader.messages():
            reader.deserialize(payload, connection.msgtype)
