import sys

from roger_ops.main import main

sys.exit(main())
