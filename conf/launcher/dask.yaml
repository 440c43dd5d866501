# Cells run on a Dask cluster, one at a time on each worker. Needs the dask extra.
address: null   # The scheduler, such as tcp://10.0.0.5:8786. null starts a cluster on 127.0.0.1.
workers: null   # The number of workers in that local cluster. null is one for each core.
wait: 300   # Seconds to wait while the cluster has no worker.
