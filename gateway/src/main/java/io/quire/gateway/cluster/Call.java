package io.quire.gateway.cluster;

import com.hazelcast.nio.ObjectDataInput;
import com.hazelcast.nio.ObjectDataOutput;
import com.hazelcast.nio.serialization.IdentifiedDataSerializable;
import java.io.IOException;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.function.UnaryOperator;

/** The one kind of object that gateways send each other: bytes, which are answered with bytes. */
final class Call implements Callable<byte[]>, IdentifiedDataSerializable {
  static final int FACTORY = 1;

  private final UnaryOperator<byte[]> answerer;
  private byte[] request;

  /** Only the request travels. The receiving gateway brings its own answerer. */
  Call(byte[] request, UnaryOperator<byte[]> answerer) {
    this.request = request;
    this.answerer = answerer;
  }

  @Override
  public byte[] call() {
    return answerer.apply(request);
  }

  @Override
  public int getFactoryId() {
    return FACTORY;
  }

  @Override
  public int getClassId() {
    return 1;
  }

  @Override
  public void writeData(ObjectDataOutput out) throws IOException {
    out.writeByteArray(request);
  }

  @Override
  public void readData(ObjectDataInput in) throws IOException {
    request = Objects.requireNonNullElse(in.readByteArray(), new byte[0]);
  }
}
