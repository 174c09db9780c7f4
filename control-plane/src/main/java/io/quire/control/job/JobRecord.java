package io.quire.control.job;

import io.vertx.core.json.JsonObject;

/**
 * What home keeps of a job that has begun and not ended. It is running if its table's lock is
 * taken, and otherwise it has stopped half way. A table has at most one of each kind.
 *
 * @param description what was asked for, for messages
 * @param checkpoint what a later job of this kind needs to finish or undo this one
 */
public record JobRecord(
    String table,
    String kind,
    String description,
    int stepsDone,
    int steps,
    JsonObject checkpoint) {}
