package io.quire.router.write.evaluation;

import io.quire.protocol.wire.Ok;
import io.quire.router.schema.Column;
import io.quire.router.write.GlobalIds;
import io.quire.router.write.Row;
import io.quire.router.write.RowChange;
import io.quire.router.write.WriteBatch;
import io.quire.router.write.WriteStep;
import io.vertx.core.Future;
import java.math.BigInteger;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Treats the ids that an UPDATE or an upsert gives to existing rows as explicit ids. */
public record IdClaim() implements WriteStep {
  @Override
  public boolean needsRows() {
    return true;
  }

  @Override
  public Future<Ok> run(WriteBatch batch, Next next) {
    GlobalIds source = new GlobalIds(batch.table(), batch.execution());
    Column id = source.column();
    List<Optional<BigInteger>> ids = new ArrayList<>();
    for (RowChange change : batch.rows()) {
      Row before = change.before();
      Row after = change.after();
      if (before != null
          && after != null
          && !after.isNull(id)
          && !after.constant(id).equals(before.constant(id))) {
        ids.add(Optional.of(new BigInteger(after.constant(id))));
      }
    }
    return ids.isEmpty() ? next.write(batch) : source.with(ids, 0, claimed -> next.write(batch));
  }
}
