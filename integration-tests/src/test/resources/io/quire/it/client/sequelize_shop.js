// Has Sequelize make a shop's tables, write to them, and print all that it sees.
const { Sequelize, DataTypes } = require("sequelize");

const [port, user, database] = process.argv.slice(2);
const db = new Sequelize(database, user, process.env.MYSQL_PWD, {
  dialect: "mysql", host: "127.0.0.1", port, logging: false, define: { timestamps: false },
});
const Country = db.define("country", { code: { type: DataTypes.CHAR(2), primaryKey: true } });
const Customer = db.define("customer", { email: { type: DataTypes.STRING(40), unique: true } });
const Order = db.define("order", {
  number: { type: DataTypes.STRING(12), unique: true },
  total: { type: DataTypes.INTEGER, defaultValue: 0 },
});
const Note = db.define("note", { text: DataTypes.STRING(12) });
Customer.belongsTo(Country);
Customer.belongsTo(Customer, { as: "referrer" });
Customer.hasMany(Order, { foreignKey: { allowNull: false }, onDelete: "CASCADE" });
Order.belongsTo(Customer);
Order.hasMany(Note, { onDelete: "CASCADE" });

const print = (...values) => console.log(JSON.stringify(values));

async function show(step) {
  const orders = await Order.findAll({ include: [Customer, Note], order: ["number"] });
  print(step, orders.map((o) => [o.number, o.total, o.customer.email, o.notes.map((n) => n.text)]));
  const customers = await Customer.findAll({ include: "referrer", order: ["email"] });
  print(step, customers.map((c) => [c.email, c.countryCode, c.referrer?.email]), await Note.count());
}

const refused = (write) => write.then(() => print("accepted"), (e) => print(e.name, e.parent.sqlMessage));

async function showKeys() {
  for (const table of ["customers", "orders", "notes"]) {
    const keys = await db.getQueryInterface().getForeignKeyReferencesForTable(table);
    print(keys.map((k) => `${k.constraintName} ${k.columnName} ${k.referencedTableName}`).sort());
  }
}

async function main() {
  await db.sync();
  await db.sync({ force: true });
  await showKeys();

  await Country.bulkCreate([{ code: "de" }, { code: "fr" }]);
  const customers = [];
  for (const [i, email] of ["ann", "bob", "cy", "di"].entries()) {
    const countryCode = ["de", "fr"][i % 2];
    customers.push(await Customer.create({ email, countryCode, referrerId: customers[i - 1]?.id }));
  }
  const orders = [];
  for (let i = 0; i < 8; i++) {
    orders.push(await customers[i % 4].createOrder({ number: `n${i}` }));
    await orders[i].createNote({ text: `t${i}` });
  }
  await show("inserted");

  await refused(Customer.create({ email: "ANN" }));
  for (const customer of customers) {
    await refused(customer.createOrder({ number: "n0" }));
  }
  await refused(Order.create({ number: "lost", customerId: 999999 }));
  await refused(Note.create({ orderId: 999999 }));

  for (const customer of customers) {
    print((await Order.upsert({ id: orders[0].id, number: "n0", customerId: customer.id, total: 5 }))[1]);
  }
  await Order.bulkCreate([6, 7, 8].map((i) => ({ number: `n${i}`, customerId: customers[0].id, total: i })),
    { updateOnDuplicate: ["total", "customerId"] });
  await show("upserted");

  await orders[1].setCustomer(customers[2]);
  print(await Order.update({ customerId: customers[2].id }, { where: { customerId: customers[3].id } }));
  print(await Country.update({ code: "at" }, { where: { code: "de" } }));
  await show("reassigned");

  print(await Country.destroy({ where: { code: "fr" } }));
  await db.transaction((transaction) => customers[2].destroy({ transaction }));
  await show("deleted");
}

main().finally(() => db.close());
