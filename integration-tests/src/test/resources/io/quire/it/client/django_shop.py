"""Has Django migrate its own apps and a shop, write to them, and print all that it sees."""
import os
import sys
import types

import django
import pymysql
from django.conf import settings

pymysql.version_info = (2, 2, 1, "final", 0)  # Django asks for a version of mysqlclient.
pymysql.install_as_MySQLdb()
port, user, database = sys.argv[1:]
sys.modules["shop"] = types.ModuleType("shop")  # An app whose models are defined below.
sys.modules["shop"].__path__ = [os.path.dirname(__file__)]
settings.configure(
    INSTALLED_APPS=["django.contrib.contenttypes", "django.contrib.auth", "shop"],
    DEFAULT_AUTO_FIELD="django.db.models.BigAutoField",
    DATABASES={"default": {
        "ENGINE": "django.db.backends.mysql", "HOST": "127.0.0.1", "PORT": port,
        "USER": user, "PASSWORD": os.environ["MYSQL_PWD"], "NAME": database}})
django.setup()

from django.contrib.auth.models import Group, User
from django.core.management import call_command
from django.db import IntegrityError, connection, models, transaction


class Country(models.Model):
    code = models.CharField(max_length=2, primary_key=True)

    class Meta:
        app_label = "shop"


class Order(models.Model):
    number = models.CharField(max_length=12, unique=True)
    user = models.ForeignKey(User, models.CASCADE)
    country = models.ForeignKey(Country, models.SET_NULL, null=True)
    total = models.IntegerField(default=0)

    class Meta:
        app_label = "shop"


class Line(models.Model):
    order = models.ForeignKey(Order, models.CASCADE)
    product = models.CharField(max_length=12)

    class Meta:
        app_label = "shop"
        unique_together = [("order", "product")]


def show(step):
    print(step, list(Order.objects.order_by("number").values_list("number", "user__username", "country", "total")))
    print(step, list(Line.objects.order_by("order__number", "product").values_list("order__number", "product")))


def refused(write):
    try:
        with transaction.atomic():
            write()
        print("accepted")
    except IntegrityError as error:
        print(error.args)


call_command("migrate", verbosity=0)
with connection.schema_editor() as editor:
    for model in Country, Order, Line:
        editor.create_model(model)
with connection.cursor() as cursor:
    for table in connection.introspection.table_names():
        constraints = connection.introspection.get_constraints(cursor, table)
        print(table, sorted((name, list(each["columns"]), each["unique"], each["foreign_key"])
                            for name, each in constraints.items()))

Country.objects.bulk_create([Country("de"), Country("fr")])
users = [User.objects.create(username=name) for name in ("ann", "bob", "cy", "di")]
staff = Group.objects.create(name="staff")
staff.user_set.add(*users[:3])
for i in range(8):
    order = Order.objects.create(number=f"n{i}", user=users[i % 4], country_id=("de", "fr")[i % 2])
    Line.objects.bulk_create([Line(order=order, product=name) for name in ("tea", "cup")])
show("inserted")

refused(lambda: User.objects.create(username="ANN"))
for each in users:
    refused(lambda: Order.objects.create(number="n0", user=each))
refused(lambda: Order.objects.create(number="lost", user_id=999999))
refused(lambda: Order.objects.create(number="lost", user=users[0], country_id="xx"))
refused(lambda: connection.cursor().execute("DELETE FROM shop_country"))

for i in range(6, 10):
    print(Order.objects.update_or_create(number=f"n{i}", defaults={"user": users[0], "total": i})[1])
Order.objects.bulk_create([Order(number=f"n{i}", user=users[1]) for i in range(9, 12)], ignore_conflicts=True)
show("upserted")

order = Order.objects.get(number="n1")
order.user = users[2]
order.save()
print(Order.objects.filter(user=users[3]).update(user=users[2]))
show("reassigned")

print(Country.objects.filter(code="fr").delete())
count, kinds = users[2].delete()
print(count, sorted(kinds.items()), staff.user_set.count(), Order.objects.count())
show("deleted")
