from .errors import ClusterpickError as ClusterpickError
from .errors import InputError as InputError
