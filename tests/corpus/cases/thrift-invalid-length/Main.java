package com.example;

import java.io.ByteArrayInputStream;
import org.apache.thrift.protocol.TBinaryProtocol;
import org.apache.thrift.transport.TIOStreamTransport;

public class Main {
  public static void main(String[] arguments) throws Exception {
    Workload.runSteadyPhase(5);
    readRequest("NI_PING\0".getBytes());
  }

  private static void readRequest(byte[] frame) throws Exception {
    new TBinaryProtocol(new TIOStreamTransport(new ByteArrayInputStream(frame))).readMessageBegin();
  }
}
