/**
 * Schema changes that touch a foreign key which the gateway keeps. MySQL judges each on empty
 * copies of the tables in home. The real tables then get the statement without the key, and home
 * gets a record of the key.
 */
@NullMarked
package io.quire.control.foreignkey;

import org.jspecify.annotations.NullMarked;
