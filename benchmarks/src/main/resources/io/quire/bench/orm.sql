-- Statements in the forms that Django, Hibernate, Sequelize and Active Record send. application.sql gives the format.

== Get by email | 4
SELECT `users`.`id`, `users`.`email`, `users`.`name`, `users`.`region_id` FROM `users` WHERE `users`.`email` = {email} LIMIT 21

== Is a value taken | 4
SELECT 1 AS one FROM `users` WHERE `users`.`email` = {email} AND `users`.`id` != {user} LIMIT 1

== An order with its user and merchant | 4
SELECT `orders`.`id`, `orders`.`amount`, `users`.`email`, `merchants`.`name` FROM `orders`
  INNER JOIN `users` ON (`orders`.`user_id` = `users`.`id`) INNER JOIN `merchants` ON (`orders`.`merchant_id` = `merchants`.`id`)
  WHERE `orders`.`id` = {order} LIMIT 21

== An order with its items | 4
select o1_0.id, o1_0.amount, i1_0.id, i1_0.sku, i1_0.quantity from orders o1_0 left join items i1_0 on o1_0.id = i1_0.order_id where o1_0.id = {order}

== Prefetch the items of 20 orders | 4
SELECT `items`.`id`, `items`.`order_id`, `items`.`sku` FROM `items` WHERE `items`.`order_id` IN ([20 x {order}])

== Prefetch the orders of 20 users | 4
SELECT `orders`.* FROM `orders` WHERE `orders`.`user_id` IN ([20 x {user}])

== An admin page with two joins | 4
SELECT `orders`.`id`, `orders`.`order_no`, `orders`.`amount`, `users`.`name`, `merchants`.`name` FROM `orders`
  INNER JOIN `users` ON (`orders`.`user_id` = `users`.`id`) INNER JOIN `merchants` ON (`orders`.`merchant_id` = `merchants`.`id`)
  ORDER BY `orders`.`id` DESC LIMIT 100

== The count of a joined list | 4
SELECT count(`o`.`id`) AS `count` FROM `orders` AS `o` INNER JOIN `users` AS `u` ON `o`.`user_id` = `u`.`id`

== The count of a subquery | 4
SELECT COUNT(*) FROM (SELECT DISTINCT `orders`.`id` AS `col1` FROM `orders` WHERE `orders`.`merchant_id` = {merchant}) subquery

== A page in a subquery, with children | 4
SELECT `o`.*, `p`.`id` AS `p.id`, `p`.`method` AS `p.method` FROM
  (SELECT `o`.`id`, `o`.`amount`, `o`.`create_time` FROM `orders` AS `o` ORDER BY `o`.`id` DESC LIMIT 20, 20) AS `o`
  LEFT OUTER JOIN `payments` AS `p` ON `o`.`id` = `p`.`order_id` ORDER BY `o`.`id` DESC

== A merchant's second page | 4
select o1_0.id, o1_0.amount, o1_0.status from orders o1_0 where o1_0.merchant_id = {merchant} order by o1_0.id desc limit 20, 20

== A batch after a key | 4
SELECT `orders`.* FROM `orders` WHERE `orders`.`id` > {order} ORDER BY `orders`.`id` ASC LIMIT 1000

== A search by prefix | 4
SELECT `users`.`id`, `users`.`email` FROM `users` WHERE `users`.`email` LIKE 'user1%' ORDER BY `users`.`email` ASC LIMIT 10

== Users with their numbers of orders | 4
SELECT `users`.`id`, `users`.`name`, COUNT(`orders`.`id`) AS `n` FROM `users` LEFT OUTER JOIN `orders` ON (`users`.`id` = `orders`.`user_id`)
  GROUP BY `users`.`id` ORDER BY `users`.`id` ASC LIMIT 20

== Users with their latest order | 4
SELECT `users`.`id`, (SELECT U0.`amount` FROM `orders` U0 WHERE U0.`user_id` = (`users`.`id`) ORDER BY U0.`create_time` DESC, U0.`id` DESC LIMIT 1) AS `latest`
  FROM `users` ORDER BY `users`.`id` DESC LIMIT 20

== Orders by their user's email | 4
SELECT `orders`.`id`, `orders`.`amount` FROM `orders` INNER JOIN `users` ON (`orders`.`user_id` = `users`.`id`)
  WHERE `users`.`email` = {email} ORDER BY `orders`.`id` DESC

== A user's payments by a subquery | 4
SELECT `payments`.`id`, `payments`.`amount` FROM `payments` WHERE `payments`.`order_id` IN (SELECT U0.`id` FROM `orders` U0 WHERE U0.`user_id` = {user})

== A user's unpaid orders | 4
SELECT `orders`.`id` FROM `orders` LEFT OUTER JOIN `payments` ON `payments`.`order_id` = `orders`.`id`
  WHERE `orders`.`user_id` = {user} AND `payments`.`id` IS NULL

== A user's distinct merchants | 4
SELECT DISTINCT `merchants`.`id`, `merchants`.`name` FROM `merchants` INNER JOIN `orders` ON (`merchants`.`id` = `orders`.`merchant_id`)
  WHERE `orders`.`user_id` = {user} ORDER BY `merchants`.`name` ASC

== A merchant's totals by status | 4
SELECT `orders`.`status`, COUNT(`orders`.`id`) AS `n`, AVG(`orders`.`amount`) AS `mean` FROM `orders`
  WHERE `orders`.`merchant_id` = {merchant} GROUP BY `orders`.`status` ORDER BY `orders`.`status` ASC

== A day's top merchants | 4
select o1_0.merchant_id, sum(o1_0.amount) from orders o1_0 where o1_0.create_time >= {day} and o1_0.create_time < {next_day}
  group by o1_0.merchant_id order by sum(o1_0.amount) desc, o1_0.merchant_id limit 5

== Either of two columns | 4
SELECT `orders`.`id`, `orders`.`status` FROM `orders` WHERE (`orders`.`order_no` = {order_no} OR `orders`.`user_id` = {user}) ORDER BY `orders`.`id` ASC

== Lock an order and save it | 4
BEGIN
SELECT `orders`.`id`, `orders`.`status` FROM `orders` WHERE `orders`.`id` = {order} LIMIT 21 FOR UPDATE
UPDATE `orders` SET `note` = 'packed' WHERE `orders`.`id` = {order}
COMMIT
check: SELECT note FROM orders WHERE id = {order}
reset: UPDATE orders SET note = NULL WHERE id = {order}

== Save every column of a user | 4
update users set email = {email}, name = 'renamed', region_id = 3, balance = 0 where id = {user}
check: SELECT email, name, region_id FROM users WHERE id = {user}
reset: UPDATE users SET name = CONCAT('user ', id), region_id = 1 + (id - 1) MOD 10 WHERE id = {user}

== Create an order | 4
INSERT INTO `orders` (`id`, `user_id`, `merchant_id`, `order_no`, `status`, `amount`, `create_time`)
  VALUES (DEFAULT, {user}, {merchant}, {new_order_no}, 0, 9.99, '2030-01-01 00:00:00')
check: SELECT user_id, merchant_id, order_no FROM orders WHERE create_time = '2030-01-01 00:00:00'
reset: DELETE FROM orders WHERE create_time = '2030-01-01 00:00:00'

== Get or create, in a savepoint | 4
BEGIN
SELECT `users`.`id` FROM `users` WHERE `users`.`email` = {new_order_no} LIMIT 21
SAVEPOINT `s1_x1`
INSERT INTO `users` (`email`, `name`, `region_id`, `balance`) VALUES ({new_order_no}, 'new', 1, 0)
RELEASE SAVEPOINT `s1_x1`
COMMIT
check: SELECT name FROM users WHERE email = {new_order_no}
reset: DELETE FROM users WHERE email = {new_order_no}

== An upsert of a user | 4
INSERT INTO `users` (`id`, `email`, `name`, `region_id`, `balance`) VALUES ({user}, {email}, 'other', 1, 5)
  ON DUPLICATE KEY UPDATE `balance` = VALUES(`balance`)
check: SELECT name, balance FROM users WHERE id = {user}
reset: UPDATE users SET balance = 0 WHERE id = {user}

== A bulk update of 20 orders | 4
UPDATE `orders` SET `note` = CASE WHEN (`orders`.`id` = {order 0}) THEN 'first' ELSE 'later' END WHERE `orders`.`id` IN ([20 x {order}])
check: SELECT id, note FROM orders WHERE id IN ([20 x {order}]) ORDER BY id
reset: UPDATE orders SET note = NULL WHERE id IN ([20 x {order}])

== Update all of a user's orders | 4
UPDATE `orders` SET `orders`.`note` = 'closed' WHERE `orders`.`user_id` = {user} AND `orders`.`status` IN (1, 2)
check: SELECT COUNT(note) FROM orders WHERE user_id = {user}
reset: UPDATE orders SET note = NULL WHERE user_id = {user}

== Delete by a list of ids | 4
DELETE FROM `events` WHERE `events`.`id` IN (3, 5, 8, 13, 21)
check: SELECT COUNT(*) FROM events WHERE id <= 21
reset: INSERT IGNORE INTO events SELECT * FROM old_events WHERE id IN (3, 5, 8, 13, 21)
