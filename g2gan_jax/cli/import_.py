"""g2gan import: make a model of a generator checkpoint from StarGAN or AsymmetricGAN"""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("checkpoint", metavar="CHECKPOINT", help="a PyTorch state_dict, such as 200000-G.ckpt")
    parser.add_argument("--domains", required=True, metavar="A,B", help="names for its labels, in their order")
    parser.add_argument("--image_size", required=True, type=int, metavar="N", help="the size that it was trained at")
    parser.add_argument("--output", required=True, metavar="DIR", help="the folder to write")


def run(options: argparse.Namespace) -> None:
    from g2gan_jax.exporting.export import export
    from g2gan_jax.inference.stargan import read_stargan
    from g2gan_jax.io.storage import local_path

    names = [name.strip() for name in options.domains.split(",")]
    export(model := read_stargan(local_path(options.checkpoint), names, options.image_size), options.output)
    design = model.generator.design
    print(f"Imported a generator of width {design.width} with {design.blocks} blocks to {options.output}")
