# Cells run on a Dask cluster, one to a worker. Needs the dask extra.
address: null   # a scheduler, such as tcp://10.0.0.5:8786; null starts a cluster on 127.0.0.1
workers: null   # of that local cluster; null is one for each core
wait: 300       # seconds to wait while the cluster has no worker
