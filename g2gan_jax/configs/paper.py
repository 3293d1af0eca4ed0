"""The paper's recipe on any folder of images, and the base of every other config."""

from ml_collections import ConfigDict, config_dict


def get_config() -> ConfigDict:
    config = ConfigDict()
    config.seed = 0
    config.init = ""  # A run or an exported model whose weights this run starts from. `--init` sets it.

    config.data = ""  # The folder of pictures, or tfds:NAME. `--data` sets it.
    config.data_help = ""  # Where to get the data, shown when the folder is missing.
    config.layout = "auto"  # How to read a folder that is ambiguous.
    config.domain_names = ""  # Names for trainA, trainB and the like, such as "horse,zebra".
    config.class_column = ""  # The column of a table whose values are the domains. Unset: the one that could be.
    config.attributes = ""  # Which columns of a table to learn, such as "blond_hair,young".
    config.exclusive = ""  # Groups that rule each other out, such as "red+blue,cat+dog". Unset: CelebA's hair colours.
    config.paired = False  # Pictures of one name in different domains show one scene.
    config.skip_unreadable = False  # Go on without the files that cannot be read, instead of stopping.
    config.cache_dir = ""  # Where prepared pictures are kept. Unset: g2gan in the user's cache folder.

    config.image_size = 256  # The side of the square training crops. Unset: chosen for the time and the machine.
    config.zoom = 1.0  # Images are resized to a shorter side of zoom x image_size before the crop.
    config.zoom_jitter = 1.0  # Each crop is enlarged further, by a random factor of up to this.
    config.crop = "random"  # random | centre
    config.flip = True  # Mirror half of the crops.
    config.balanced = False  # Draw from every domain equally often, whatever its size.
    config.validation_pictures = 0  # Up to so many of each domain's are not trained on, and choose the run's model.
    config.own_domain_share = config_dict.placeholder(float)  # Of the targets drawn. Unset: as often as any other.

    config.batch_size = config_dict.placeholder(int)  # The global batch. Unset: device_batch_size on each device.
    config.device_batch_size = 1
    config.num_epochs = 200
    config.minutes = config_dict.placeholder(float)  # The wall time, which wins over num_epochs. Both unset: 20.
    config.num_steps = config_dict.placeholder(int)  # Wins over both.
    config.optimizer = "adam"  # adam | muon
    config.learning_rate = config_dict.placeholder(float)  # The translator's. Unset: its architecture's, here 2e-4.
    config.decay_fraction = 0.5  # The rate falls linearly to zero over this last part of the run.
    config.beta1 = 0.5
    config.beta2 = 0.999
    config.clip_norm = 0.0  # Each side's gradient is scaled down to this global norm. 0 switches that off.
    config.average_steps = 0  # The model is an EMA of the translator over about this many steps. 0: its last weights.
    config.jitter = 0  # Each translation is moved at random, by up to so many pixels, before any network sees it.
    config.buffer_size = 50  # Generated images kept on each device. 0 switches the buffer off.

    config.sharing = "none"  # none | partial (one encoder, two decoders) | full (one generator)
    for generator in ("translator", "reconstructor"):
        config[generator] = {
            "architecture": "resnet",  # resnet | unet | guided | one that you register
            "width": 64,  # The first layer's channels. Unset: chosen as image_size is.
            "blocks": 6,
            "halvings": config_dict.placeholder(int),  # Unset: as its architecture has it at image_size.
        }
    config.discriminator = {
        "architecture": "patchgan",  # patchgan | local | projected | one that you register
        "width": 64,
        "layers": config_dict.placeholder(int),  # Unset: six, or fewer below 128 px; if local, down to about 8x8.
        "count": 1,  # A second one sees the image at half resolution.
        "shift": 0.0,  # DiffAugment: what it sees is moved at random, by up to this share of the side.
        "noise": 0.0,  # Instance noise of this standard deviation, where black to white is 2.
    }

    for network in ("reconstructor", "discriminator"):  # Unset: its architecture's, scaled as learning_rate is.
        config[network].learning_rate = config_dict.placeholder(float)

    config.loss = {  # Zero switches a loss off. The first five are the weights of Eq. 9.
        "adversarial": 1.0,
        "classification": 1.0,
        "cycle": 10.0,
        "ms_ssim": 1.0,
        "identity": 0.5,
        "drift": 0.0,  # On the discriminator's scores for translations, where they are below the hinge's margin of -1.
        "keep": 0.0,  # On what the translator changes in a picture that is asked for its own domain.
        "change": 0.0,  # On what it changes in any picture, and faint changes most of all.
        "overshoot": 0.0,  # On colours outside the range. All other losses then see the translation clipped.
        "perceptual": 0.0,  # On changes in the features that the backbone finds at each place.
        "self_similarity": 0.0,  # On changes in which places of a picture have like features in the backbone.
        "moments": 0.0,  # On the gap between the mean features of a domain's translations and of its real pictures.
        "paired": 10.0,  # On the gap to a picture's true answer, where the data is paired.
        "style": 0.0,  # On the gap between a translation's palette and the one asked for. It gives the model styles.
    }
    config.loss.colour = True  # The cycle loss is Eq. 2, a sum over colours; otherwise Eq. 1.
    config.loss.feedback = 1.0  # The share of the reconstruction losses' gradient that reaches the translation.

    config.backbone_weights = ""  # The pretrained backbone's file, if anything uses it. Unset: from Hugging Face.
    config.convolutions = "auto"  # auto (tuned on a CPU, stock elsewhere) | tuned | stock
    config.precision = "float32"  # float32 | bfloat16, for a GPU or TPU | auto (bfloat16 where it is faster)
    config.rematerialise = config_dict.placeholder(bool)  # Less memory for more arithmetic. Unset: from 512 px.
    config.steps_per_dispatch = config_dict.placeholder(int)  # Unset: 10, or fewer if a CPU would take long over them.
    config.profile_steps = 0  # Record a profile of this many steps, once the first have warmed up.
    config.log_every_steps = 50
    config.sample_every_steps = 1000
    config.checkpoint_every_steps = 1000
    config.keep_checkpoints = 2
    config.keep_samples = 50  # Spread evenly over the run, besides the newest.
    config.callbacks = ""  # Names that you register, such as "wandb,slack".

    config.lock().loss.unlock()  # A loss that you register gets its weight there.
    return config
