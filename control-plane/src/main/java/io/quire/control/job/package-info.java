/**
 * Long work on tables of the map, such as a schema change. A job runs apart from any client, holds
 * a lock for its own tables only, and keeps a record in home from which a later job can go on.
 */
@NullMarked
package io.quire.control.job;

import org.jspecify.annotations.NullMarked;
