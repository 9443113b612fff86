"""What the three nodes share: parameters, lifecycle, publishing and diagnostics."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from lifecycle_msgs.srv import ChangeState
from rclpy.clock import Clock, ClockType
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from gyro_denoise_ros.errors import InputError
from gyro_denoise_ros.health import Health
from gyro_denoise_ros.messages.encode import Encoded, Encoder
from gyro_denoise_ros.nodes.common import qos
from gyro_denoise_ros.nodes.common.diagnostics import Reporter, Watch
from gyro_denoise_ros.nodes.common.parameters import declare_settings
from gyro_denoise_ros.nodes.common.process import RCLError, message_type
from gyro_denoise_ros.nodes.common.rivals import Findings, Tap
from gyro_denoise_ros.nodes.common.subscriber import MATCH_PERIOD, Inbox, Subscriber, Take
from gyro_denoise_ros.nodes.common.timing import Timing, take_over_clock

REPORT_PERIOD = 1.0
BEHIND_SECONDS = 0.5


class StageNode(LifecycleNode):  # type: ignore[misc]
    """A stage as a managed node. It ignores its inputs while it is not active."""

    def __init__(
        self, name: str, source: str, outputs: Mapping[str, str], after: "StageNode | None" = None
    ) -> None:
        """`after` is the next stage, if it is in this process."""
        self.taps: dict[str, Tap] = {}
        """On the outputs that other nodes publish too."""
        super().__init__(name, automatically_declare_parameters_from_overrides=True)
        self.settings = declare_settings(self)
        qos.check_override_names(self)
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(_change_or_refuse, service.callback)
        self._after = after
        self.active = False
        self.health = Health()
        self.encoder = Encoder(self.settings, wanted=self.is_wanted)
        simulated = take_over_clock(self)
        self.inbox: Inbox = after.inbox if after else Inbox()
        self.timing: Timing = after.timing if after else Timing(self, self.inbox, simulated)
        self.rivals = Findings()
        self._outputs = {
            topic: qos.publisher(self, message_type(kind), topic, qos.OUTPUT)
            for topic, kind in outputs.items()
            if topic != "/tf" or self.settings.publish_tf
        }
        self.source = self.watch(source, self.settings.sensor_timeout)
        if source == "imu/data_denoised":
            self.source.remedy = "start the IMU's driver, or see what the denoiser node says"
        self.backlog = 0.0
        """The longest that a sample has waited in the queue since the last report, in seconds."""
        self._reporter = Reporter(self, self.timing)

    @property
    def subscriptions(self) -> Iterator[Any]:
        """Those that an executor is to serve."""
        tapped = [tap.subscription for tap in self.taps.values()]
        return (each for each in super().subscriptions if each not in tapped)

    def start(self) -> None:
        """Begin to take input. Everything must be compiled by now."""
        self.source.heard(0)
        self.every(REPORT_PERIOD, self.report)
        if not self._after:
            self.every(MATCH_PERIOD, self.inbox.match_publishers)
        if self.settings.autostart:
            self.trigger_configure()
            self.trigger_activate()
        self.get_logger().info("ready" if self.active else "waiting to be configured and activated")

    def stop(self) -> None:
        """Stop taking input, for now or for good."""
        self.active = False

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.active = True
        return TransitionCallbackReturn.SUCCESS

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.stop()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_deactivate

    def set_imu_frame(self, frame: str, arrival_ns: int) -> None:
        """Told as a sample arrives, so that it keeps its place among the other inputs."""
        self.encoder.imu_frame = frame
        if self._after:
            self._after.set_imu_frame(frame, arrival_ns)

    def is_wanted(self, topic: str) -> bool:
        """Whether anyone subscribes. Publishing to nobody costs nearly as much as to somebody."""
        return bool(self._outputs[topic].get_subscription_count())

    def publish(self, messages: Iterable[Encoded]) -> None:
        for topic, _, data in messages:
            self._outputs[topic].publish(data)
            if tap := self.taps.get(topic):
                tap.sent.append(data)

    def subscribe(
        self, topic: str, types: Sequence[str], take: Take, *, raw: bool = False
    ) -> Subscriber:
        """To a sensor, in whichever of these types it publishes."""
        return Subscriber(self, self.inbox, topic, types, take, raw=raw)

    def watch(self, topic: str, timeout: float) -> Watch:
        """A watch on an input, which it calls by its name after remapping."""
        name = self.resolve_topic_name(topic)
        self.refuse_loop(topic, name)
        return Watch(name, timeout)

    def refuse_loop(self, topic: str, name: str) -> None:
        """An input must not be remapped onto an output of this node, or of those that it feeds."""
        for output, publisher in self._outputs.items():
            if publisher.topic_name == name:
                raise InputError(
                    f"the input {topic} and the output {output} are both {name}: remap one"
                )
        if self._after:
            self._after.refuse_loop(topic, name)

    def every(self, seconds: float, callback: Callable[[], object]) -> None:
        """A timer on real time, which goes on while a simulation is paused."""
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        # rclpy would pass its TimerInfo to any callback that has a parameter, even an optional one.
        self.create_timer(seconds, lambda: callback(), clock=steady)

    def describe(self, now: Health) -> tuple[list[Health], dict[str, object]]:
        """The parts' health and the values to report. Present conditions are added to `now`."""
        raise NotImplementedError

    def report(self) -> None:
        now = Health()
        if not self.active:
            self._reporter.report([], {}, "inactive")
            return
        if silence := self.source.silence():
            now.faults["silence"] = silence
        if self.timing.now_ns() == 0:
            now.warnings["clock"] = "use_sim_time is set, but nothing has arrived on /clock"
        if self.backlog > BEHIND_SECONDS:
            now.warnings["behind"] = f"running {self.backlog:.1f} s behind: the CPU is overloaded"
        self.backlog = 0.0
        self._check_outputs()
        healths, values = self.describe(now)
        now.faults |= self.rivals.present()
        values["imu_samples"] = self.source.count
        values["imu_publishers"] = self.count_publishers(self.source.topic)
        self._reporter.report([now, self.health, *healths], values, str(values.get("mode", "ok")))

    def _check_outputs(self) -> None:
        """Report another publisher of a topic. The ekf node checks `/tf`, which is shared."""
        for topic, publisher in reversed(self._outputs.items()):  # The first one is named.
            if topic not in self.taps and self.count_publishers(publisher.topic_name) > 1:
                self.taps[topic] = Tap(self, topic, publisher.msg_type)
            elif topic in self.taps and topic != "/tf":
                for _, info in list(self.taps[topic].foreign())[-1:]:
                    sender = self.taps[topic].sender(info)
                    self.rivals.add(
                        "topic",
                        f"{sender} also publishes {publisher.topic_name}: "
                        "stop it, remap one of the two, or give each robot a namespace",
                    )


def _change_or_refuse(change: Callable[[Any, Any], object], request: Any, response: Any) -> Any:
    """Jazzy's rclpy raises for a transition that this state does not have, which ends the node."""
    with suppress(RCLError):
        change(request, response)
    return response
