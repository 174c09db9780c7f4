package io.quire.gateway.prepared;

import io.quire.protocol.wire.RowSink;
import io.quire.router.backend.Signature;
import java.util.List;

/** The reply to a command on a prepared statement. Its owner ends it. */
public interface StatementReply extends RowSink {
  void prepared(int id, Signature signature);

  /** Describes a result whose rows are to be fetched. */
  void cursorOpened(List<byte[]> columns);

  /** Says, after any rows, whether the cursor has reached its end. */
  void fetched(boolean all);
}
