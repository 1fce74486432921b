"""The product's settings, on a scratch folder. TASKWAKE_TEST_DATABASE=postgresql runs the suite on PostgreSQL."""

import os

from tests.support.scratch import DATABASE, POSTGRES_PORT, ROOT

for _name in [name for name in os.environ if name.startswith("TASKWAKE_") and not name.startswith("TASKWAKE_TEST_")]:
    del os.environ[_name]
os.environ["TASKWAKE_DATA_DIR"] = str(ROOT / "data")  # also for any process that a test starts
if DATABASE == "postgresql":
    os.environ["TASKWAKE_DATABASE_URL"] = f"postgresql://taskwake@127.0.0.1:{POSTGRES_PORT}/taskwake"

from dashboard.settings import *  # noqa: E402, F403
from dashboard.settings import DATABASES  # noqa: E402

os.environ.pop("TASKWAKE_DATABASE_URL", None)
if DATABASE == "sqlite":
    DATABASES["default"]["TEST"] = {"NAME": str(ROOT / "test.sqlite3")}  # In memory, threads could not share it.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
WHITENOISE_AUTOREFRESH = True  # or each test client would scan the static files
