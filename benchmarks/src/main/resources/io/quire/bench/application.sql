-- Work on the tables of Shop.java. "== name | target" begins a piece, and the target is a multiple of one MySQL's time.
-- Each line after it is a statement, and an indented line continues the one before.
-- {user}, {email}, {order}, {order_no}, {new_order_no}, {merchant}, {day} and {next_day} are parameters.
-- [20 x ...] repeats its text with commas between, and with other values each time.
-- Rows are compared in order if the statement has ORDER BY, which must then leave no ties.
-- "check:" and "reset:" lines are not timed. A check reads what a write did. A reset undoes it, and is harmless to repeat.

== One user's rows | 1.5
SELECT * FROM orders WHERE user_id = {user} ORDER BY create_time DESC, id DESC LIMIT 20

== A short transaction | 1.5
BEGIN
SELECT balance FROM users WHERE id = {user} FOR UPDATE
UPDATE users SET balance = balance + 1 WHERE id = {user}
COMMIT
check: SELECT balance FROM users WHERE id = {user}
reset: UPDATE users SET balance = 0 WHERE id = {user}

== A row by primary key | 2.5
SELECT * FROM orders WHERE id = {order}

== A row by unique key | 2.5
SELECT * FROM orders WHERE order_no = {order_no}

== A list of 20 keys | 2.5
SELECT * FROM orders WHERE id IN ([20 x {order}])

== One user's rows with EXISTS | 3
SELECT o.id, o.amount FROM orders o WHERE o.user_id = {user}
  AND EXISTS (SELECT 1 FROM items i WHERE i.user_id = o.user_id AND i.order_id = o.id)

== One user's rows joined to a plain table | 3
SELECT o.id, o.amount, m.name FROM orders o JOIN merchants m ON m.id = o.merchant_id WHERE o.user_id = {user}

== One user's rows joined on another column | 3
SELECT o.id, p.amount, p.method FROM orders o JOIN payments p ON p.order_id = o.id WHERE o.user_id = {user}

== Page one | 2
SELECT * FROM orders ORDER BY create_time DESC, id DESC LIMIT 20

== A list page with an inner join
SELECT o.id, o.amount, o.create_time, m.name FROM orders o JOIN merchants m ON m.id = o.merchant_id
  ORDER BY o.create_time DESC, o.id DESC LIMIT 20

== EXISTS with LIMIT 1
SELECT 1 FROM orders o WHERE EXISTS (SELECT 1 FROM payments p WHERE p.order_id = o.id) LIMIT 1

== MAX(id) | 3
SELECT MAX(id) FROM orders

== A day's SUM | 2
SELECT SUM(amount) FROM orders WHERE create_time >= {day} AND create_time < {next_day}

== NOT EXISTS between co-located tables | 1
SELECT COUNT(*) FROM orders o WHERE NOT EXISTS (SELECT 1 FROM items i WHERE i.user_id = o.user_id AND i.order_id = o.id)

== A window by shard key | 1
SELECT COUNT(*), SUM(amount) FROM
  (SELECT amount, ROW_NUMBER() OVER (PARTITION BY user_id ORDER BY create_time DESC, id DESC) AS place FROM orders) ranked
  WHERE place = 1

== COUNT(DISTINCT) of the shard key | 1
SELECT status, COUNT(DISTINCT user_id) FROM orders GROUP BY status

== A grouped join to a plain table | 1
SELECT m.region_id, COUNT(*), SUM(o.amount) FROM orders o JOIN merchants m ON m.id = o.merchant_id GROUP BY m.region_id

== INSERT of 20 rows | 3
INSERT INTO orders (user_id, merchant_id, order_no, status, amount, create_time)
  VALUES [20 x ({user}, {merchant}, {new_order_no}, 0, 9.99, '2030-01-01 00:00:00')]
check: SELECT user_id, merchant_id, order_no FROM orders WHERE create_time = '2030-01-01 00:00:00' ORDER BY order_no
reset: DELETE FROM orders WHERE create_time = '2030-01-01 00:00:00'

== UPDATE by id | 3
UPDATE orders SET note = 'seen' WHERE id = {order}
check: SELECT note FROM orders WHERE id = {order}
reset: UPDATE orders SET note = NULL WHERE id = {order}

== DELETE with LIMIT 1,000 | 3
DELETE FROM events WHERE kind = 0 ORDER BY id LIMIT 1000
check: SELECT COUNT(*), MIN(id) FROM events WHERE kind = 0
reset: DELETE FROM events WHERE id <= 1000
reset: INSERT INTO events SELECT * FROM old_events

== A joined UPDATE | 3
UPDATE orders o JOIN merchants m ON m.id = o.merchant_id SET o.note = m.name WHERE m.id = 7 AND o.status = 1
check: SELECT COUNT(note), MIN(note), MAX(note) FROM orders WHERE merchant_id = 7
reset: UPDATE orders SET note = NULL WHERE merchant_id = 7 AND status = 1
