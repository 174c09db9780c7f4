-- In the format of application.sql. A target is a multiple of the time on 2 servers, and allows a tenth for noise.

== A point select | 1.1
SELECT * FROM users WHERE id = {user}

== A transaction on one server | 1.1
BEGIN
SELECT balance FROM users WHERE id = {user} FOR UPDATE
UPDATE users SET balance = balance + 1 WHERE id = {user}
COMMIT
check: SELECT balance FROM users WHERE id = {user}
reset: UPDATE users SET balance = 0 WHERE id = {user}

== A transaction on one server that takes a snapshot
BEGIN
SELECT * FROM users WHERE id = {user}
SELECT id, amount FROM orders WHERE user_id = {user}
COMMIT

== Page one | 4
SELECT * FROM orders ORDER BY create_time DESC, id DESC LIMIT 20
