"""Which kind a model is, from its English name and its size."""

import re

import numpy as np

from wholeroom.synth.kinds import KINDS, Size

# The first pattern that matches whole words decides. Of its kinds, the nearest in size is taken.
_RULES = (
    # Needs a setting that the generator does not make.
    (r"lying|shower (?!curtain|stall)\w+|shower$|urinal|railing|fence"
     r"|chimney|elevator|garage|street|porch|park|outdoor"
     r"|lamppost|wall (light|lamp|spotlight|hanger)|shutter|cooktop|induction|cctv|surveillance|horse$"
     r"|living room|corner cabinet|mezzanine|crib|baby bed|sleeping bag|arched|screen door|smoke|sign"
     r"|day ?bed|ryokan|tatami|mower|cone", ""),
    # Names with a misleading word.
    (r"sitting (fe)?male|sitting (wo)?man", "seated_person"),
    (r"sitting", ""),
    (r"(fe)?male|(wo)?man$|boy|girl|person|people", "person"),
    (r"shower curtain", "shower_curtain"),
    (r"shower stall", "shower"),
    (r"grand piano", "grand_piano"),
    (r"corner sofa|sectional", "corner_sofa"),
    (r"(pool|football) table|table tennis$|abdominal|wheelchair|high chair|clothes (horse|rack)"
     r"|freezer|dishwasher|water (heater|cooler)|christmas|doll house|propane|shopping", "equipment toy"),
    (r"ceiling fan|pendant|chandelier|hanging light|fluorescent|track lights?|ceiling lamp", "ceiling_lamp"),
    (r"fan|bat|remote|toilet (brush|paper)|paper towel|knife|camping|flashlight|candle", "appliance toy"),
    (r"lamp|lantern", "table_lamp floor_lamp"),
    (r"bedside|night ?stand", "night_stand"),
    (r"(tv|television) (stand|cabinet|unit)", "tv_stand"),
    (r"coffee table", "coffee_table"),
    (r"(dressing|changing) table|dresser|chest of drawers|commode", "dresser"),
    (r"armchair", "armchair"),
    (r"ottoman|puff|pouf+e?|footstool|trunc?k|chest$", "ottoman"),
    (r"bench", "bench"),
    (r"piano", "piano"),
    (r"fireplace", "fireplace"),
    (r"stairs|staircase", "stairs"),
    (r"ladder", "ladder"),
    (r"buggy|stroller|pram", "buggy"),
    (r"treadmill|(indoor|exercise) bike", "exercise_machine"),
    (r"bicycle|bike", "bicycle"),
    (r"stool|bar chair", "stool"),
    (r"(office|desk|swivel) chair", "office_chair"),
    (r"chair|class seat", "chair armchair"),
    (r"opened .*sofa|bed|futon$|mattress", "bed"),
    (r"sofa|couch|settee", "sofa"),
    (r"desk|workbench|technical table", "desk"),
    (r"table", "table side_table coffee_table"),
    (r"wardrobe|armoire|closet", "wardrobe"),
    (r"upper .*cabinet|wall cabinet", "wall_cabinet"),
    (r"fil(e|ing) cabinet|locker", "filing_cabinet"),
    (r"island bath|bath|bathtub", "bathtub"),
    (r"island", "island"),
    (r"vanity|sink cabinet", "vanity"),
    (r"sink|washbasin", "sink"),
    (r"cabinet|cupboard|sideboard", "cabinet"),
    (r"bookcase|bookshelf", "bookshelf"),
    (r"shelves|shelf", "shelving"),
    (r"fridge|refrigerator", "fridge"),
    (r"microwave|small oven", "microwave"),
    (r"stove|cooker|oven", "stove appliance"),
    (r"washing machine|dryer", "washing_machine"),
    (r"toilets?|bidet|lavatory", "toilet"),
    (r"hood", "hood"),
    (r"radiator", "radiator"),
    (r"rug|carpet|bathmat|doormat", "rug"),
    (r"plant|ficus|yucca|bamboo|bonsai|cactus|spathiphyllum|orchids?|tulips?|lily|flowers?",
     "plant pot_plant large_plant"),
    (r"dustbin|bin|trash ?can|trash", "bin"),
    (r"basket|hamper", "basket"),
    (r"white ?board|blackboard", "whiteboard"),
    (r"frame|picture|painting|poster", "picture photo"),
    (r"mirror", "mirror"),
    (r"clock", "clock"),
    (r"switch|plug|wall .*socket|intercom", "switch"),
    (r"towel", "towel"),
    (r"hanging clothes", "hanging_clothes"),
    (r"wall .*tv", "wall_tv"),
    (r"tv|television", "tv"),
    (r"curtains?", "curtain"),
    (r"blinds?", "blind"),
    (r"window", "window"),
    (r"door", "door"),
    (r"imac|monitor", "monitor"),
    (r"laptop|ibook", "laptop"),
    (r"keyboard", "keyboard"),
    (r"printer|(photo)?copier", "printer copier"),
    (r"books?", "books"),
    (r"newspaper|magazine|letter tray|calendar", "papers books"),
    (r"bottle|flacon|milk|shaker|servers", "bottle"),
    (r"cup$|mug|glass|creamer|sugar", "cup"),
    (r"bowl|plate|tray|pan|basin|apples|ashtray|cake|bread$|chicken", "bowl"),
    (r"vase|jar|pottery|pot", "vase"),
    (r"box|crate|gift|penbox|butter|soap", "box packet"),
    (r"handbag|backpack|briefcase|bag", "bag"),
    (r"pillow|cushion", "pillow"),
    (r"shoes?|sneakers|slippers|mocassin|bootie|boots?", "shoes"),
    (r"clothes$|dress|trousers|jacket|skirt|short|suit|cap|hat|glove", "clothes"),
    (r"coffee|kettle|teapot|toaster|mixer|blender|boiler|fryer|maker|squeezer|scale|grill|radio|stereo"
     r"|phone|player|projector|speaker|mp3|spice", "appliance equipment"),
)  # fmt: skip
_PATTERNS = [(re.compile(rf"\b({words})\b"), kinds.split()) for words, kinds in _RULES]

HUNG = frozenset({
    "wall_cabinet", "wall_shelf", "hood", "picture", "mirror", "whiteboard", "noticeboard", "clock", "switch",
    "towel", "hanging_clothes", "wall_tv", "window", "curtain", "blind", "door", "ceiling_lamp", "radiator",
    "wall_sink", "shower_curtain",
})  # fmt: skip
THIN = 0.15  # metres; below it, the ratio of two dimensions says little


def _size_ratio(kind: str, size: Size) -> float:
    """The largest factor between the size and the kind's usual one."""
    ratio = np.maximum(size, THIN / 2) / np.maximum(KINDS[kind].size, THIN / 2)
    return float(np.exp(np.abs(np.log(ratio)).max()))


def kinds_named(name: str) -> list[str] | None:
    """The kinds that a name may mean: none for things of no use, and None for an unknown name."""
    return next((kinds for pattern, kinds in _PATTERNS if pattern.search(name.lower())), None)


def kind_named(name: str) -> str | None:
    """The kind that a folder or an object is named after, exactly or by a keyword, singular or plural."""
    if name.lower() in KINDS:
        return name.lower()
    words = name.replace("_", " ")
    kinds = kinds_named(words) or kinds_named(words.removesuffix("s"))
    return kinds[0] if kinds else None


def classify(name: str, size: Size, *, raised: bool = False) -> str | None:
    """The kind of a model, or None if no room should have it. `raised` models hang above the floor."""
    kinds = kinds_named(name)
    if kinds in (
        [],
        ["vanity"],
        ["island"],
    ):  # one mesh would give a worktop and a sink the cupboard's category
        return None
    if kinds == ["seated_person"] and size[2] < 1.15:  # on the floor
        kinds = ["person"]
    if raised and kinds:
        hung = {"cabinet": "wall_cabinet", "table_lamp": "ceiling_lamp", "sink": "wall_sink"}
        hung |= {"bookshelf": "wall_shelf", "shelving": "wall_shelf"}
        kinds = [hung.get(kind, kind) for kind in kinds]
    fitting = [kind for kind in kinds or () if (kind in HUNG or not raised) and _size_ratio(kind, size) < 3]
    if fitting:
        return min(fitting, key=lambda kind: _size_ratio(kind, size))
    # What is left can only pass as "other": a chair of an odd size must not teach that category.
    if raised or any(kind in HUNG or KINDS[kind].category != "other" for kind in kinds or ()):
        return None
    if 0.08 < max(size) < 0.5:
        return "toy"
    return "equipment" if 0.3 < size[2] < 2.1 and 0.12 < min(size[:2]) <= max(size[:2]) < 1.7 else None
