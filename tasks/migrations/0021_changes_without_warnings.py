from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tasks", "0020_large_tasks")]
    operations = [migrations.AddField(model_name="change", name="warns", field=models.BooleanField(db_default=True))]
