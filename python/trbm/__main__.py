import sys

from trbm.cli import main

sys.exit(main())
