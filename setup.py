from pathlib import Path

from setuptools import find_packages, setup

NAME = "gyro_denoise_ros"


def listed(pattern: str) -> list[str]:
    return sorted(str(path) for path in Path().glob(pattern))


setup(
    name=NAME,
    version="0.1.0",
    description="Dead reckoning for wheeled vehicles from a cheap IMU, for ROS 2",
    license="Apache-2.0",
    python_requires=">=3.10",
    # The models go inside the package, so that they are found without an ament index.
    packages=[*find_packages(include=[NAME, f"{NAME}.*"]), f"{NAME}.models"],
    package_dir={f"{NAME}.models": "models"},
    package_data={"": ["*.css"], f"{NAME}.models": ["*.onnx", "*.md"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", listed("launch/*.launch.py")),
        (f"share/{NAME}/config", listed("config/*")),
        # colcon --symlink-install runs this file beside links to its data files, and needs models/.
        (f"share/{NAME}/models", listed("models/*.md")),
    ],
    install_requires=[
        "matplotlib",
        "numba",
        "numpy",
        "onnxruntime",
        "pyproj",
        "pyyaml",
        "rosbags>=0.11.11,<0.12",
        "tqdm",
        "transforms3d",
    ],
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
