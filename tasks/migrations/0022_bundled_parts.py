from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("tasks", "0021_changes_without_warnings")]
    operations = [migrations.AddField(model_name="piecerow", name="layout", field=models.BinaryField(null=True))]
