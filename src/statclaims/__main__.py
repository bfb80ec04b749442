import sys

from statclaims.cli.main import main

sys.exit(main())
