"""What any process needs of rclpy: its start, an executor and message types."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any

import rclpy
from rclpy.exceptions import InvalidHandle
from rclpy.executors import Executor, SingleThreadedExecutor
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.subscription import Subscription

from gyro_denoise_ros.errors import InputError

RCLError = rclpy_implementation.RCLError


@contextmanager
def ros(arguments: Sequence[str]) -> Iterator[None]:
    """Signals are left to us: rclpy's handlers shut down in the middle of a callback."""
    try:
        rclpy.init(args=list(arguments), signal_handler_options=SignalHandlerOptions.NO)
    except (RCLError, rclpy_implementation.UnknownROSArgsError) as error:
        raise InputError(str(error).split(", at ")[0]) from error
    try:
        yield
    finally:
        rclpy.shutdown()


def new_executor(*, events: bool = True) -> Executor:
    """Spin it with a timeout: without one, the EventsExecutor can hang, deaf to signals."""
    if events:
        with suppress(ImportError):
            from rclpy.experimental import EventsExecutor

            return EventsExecutor()
    return SingleThreadedExecutor() if hasattr(Subscription, "CallbackType") else _HumbleExecutor()


class _HumbleExecutor(SingleThreadedExecutor):  # type: ignore[misc]
    """Humble takes a message's info and drops it. This passes the pair to `with_info`."""

    def _take_subscription(self, sub: Subscription) -> Any:
        pair = None
        with suppress(InvalidHandle):  # It was destroyed since the wait.
            pair = next(queued(sub), None)
        return pair if pair is None or hasattr(sub.callback, "wants_info") else pair[0]


def queued(subscription: Subscription) -> Iterator[tuple[Any, Any]]:
    """Takes each waiting message, with its info, past the executor."""
    while True:
        with subscription.handle:
            pair = subscription.handle.take_message(subscription.msg_type, subscription.raw)
        if pair is None:
            return
        yield pair


def message_type(name: str) -> Any:
    """The class for a name such as ``sensor_msgs/msg/Imu``."""
    module, _, kind = name.replace("/", ".").rpartition(".")
    return getattr(import_module(module), kind)


def wait_until(condition: Callable[[], object], seconds: float) -> bool:
    """Whether the condition came true in time."""
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


@contextmanager
def lone_node(name: str, ros_arguments: Sequence[str] = ()) -> Iterator[Node]:
    """The only node of a tool's process."""
    with ros([name, "--ros-args", *ros_arguments]):
        node = Node(name)
        try:
            yield node
        finally:
            node.destroy_node()
