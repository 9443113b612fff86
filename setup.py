import sys
from pathlib import Path

from setuptools import find_packages, setup

NAME = "gyro_denoise_ros"
CHECKOUT = Path(__file__).resolve().parent
ROBOT_PYTHON = (CHECKOUT / ".venv-robot").resolve() / "bin" / "python"

# colcon runs these two commands with the system's Python, and pip runs neither. setuptools has no
# option that sets the executables' #! line in both.
if ROBOT_PYTHON.exists() and {"install", "develop"} & set(sys.argv):
    sys.executable = str(ROBOT_PYTHON)


def listed(pattern: str) -> list[str]:
    return sorted(str(path) for path in Path().glob(pattern))


setup(
    name=NAME,
    version="0.2.0",
    description="Dead reckoning for wheeled vehicles from a cheap IMU, for ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    # The models go inside the package, so that they are found without an ament index.
    packages=[*find_packages(include=[NAME, f"{NAME}.*"]), f"{NAME}.models"],
    package_dir={f"{NAME}.models": "models"},
    package_data={"": ["*.css", "requirements.txt"], f"{NAME}.models": ["*.onnx", "*.md"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", listed("launch/*.launch.py")),
        (f"share/{NAME}/config", listed("config/*")),
        # colcon --symlink-install runs this file beside links to its data files, and needs models/.
        (f"share/{NAME}/models", listed("models/*.md")),
    ],
    install_requires=(CHECKOUT / NAME / "requirements.txt").read_text(),
    extras_require={
        "train": ["torch", "onnx", "scipy"],
        "cluster": ["distributed"],
        "test": ["pytest", "hypothesis", "psutil"],
    },
    zip_safe=False,
    entry_points={
        "console_scripts": [
            f"gyro-denoise = {NAME}.cli.main:main",
            f"deadreckon = {NAME}.nodes.main:deadreckon",
            f"denoiser_node = {NAME}.nodes.main:denoiser_node",
            f"speednet_node = {NAME}.nodes.main:speednet_node",
            f"ekf_node = {NAME}.nodes.main:ekf_node",
        ]
    },
)
